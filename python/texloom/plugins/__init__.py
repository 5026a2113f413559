"""The hooks through which every component is registered, and the registry behind them."""
