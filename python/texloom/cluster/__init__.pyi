from .context import ClusterError as ClusterError
from .context import on_cluster as on_cluster
