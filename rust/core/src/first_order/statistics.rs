//! The statistics, as functions of sums that a sliding window can keep up to date.

use std::f64::consts::LN_2;
use std::str::FromStr;

use crate::information::{Logs, to_f64};
use crate::{Error, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Statistic {
    Mean,
    Variance,
    Deviation,
    Smoothness,
    ThirdMoment,
    FourthMoment,
    Uniformity,
    Entropy,
}

impl FromStr for Statistic {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Ok(match name {
            "mean" => Self::Mean,
            "variance" => Self::Variance,
            "deviation" => Self::Deviation,
            "smoothness" => Self::Smoothness,
            "third_moment" => Self::ThirdMoment,
            "fourth_moment" => Self::FourthMoment,
            "uniformity" => Self::Uniformity,
            "entropy" => Self::Entropy,
            _ => return Err(Error::Invalid(format!("unknown statistic {name:?}"))),
        })
    }
}

/// Sums over the levels `v` of one layer, each seen `n` times. They hold 2³² pixels.
#[derive(Debug, Clone, Default)]
pub struct Sums {
    /// `Σ n vᵏ`, for k from 0 to 4.
    pub powers: [u64; 5],
    /// `Σ n²`.
    pub squares: u128,
    /// `Σ n log₂ n`, from [`Logs`].
    pub logs: u128,
}

impl Sums {
    pub fn of(histogram: &[u64; 256]) -> Self {
        let mut sums = Self { logs: Logs::default().sum(histogram), ..Self::default() };
        for (level, &count) in (0u64..).zip(histogram) {
            sums.squares += u128::from(count).pow(2);
            for (order, power) in (0..).zip(&mut sums.powers) {
                *power += count * level.pow(order);
            }
        }
        sums
    }

    /// Writes each statistic to `row`. There must be at least one pixel.
    pub fn measure(&self, statistics: &[Statistic], row: &mut [f64]) {
        let pixels = self.powers[0];
        let [variance, third, fourth] = self.central_moments();
        for (statistic, value) in statistics.iter().zip(row) {
            *value = match statistic {
                Statistic::Mean => self.powers[1] as f64 / pixels as f64,
                Statistic::Variance => variance,
                Statistic::Deviation => variance.sqrt(),
                Statistic::Smoothness => variance / (variance + 255.0 * 255.0),
                Statistic::ThirdMoment => third,
                Statistic::FourthMoment => fourth,
                Statistic::Uniformity => to_f64(self.squares as i128) / (pixels as f64).powi(2),
                Statistic::Entropy => LN_2 * Logs::default().entropy(pixels, self.logs),
            };
        }
    }

    /// Of orders 2, 3 and 4. The sums are first moved, in integers, to the level nearest the
    /// mean, so that nothing large cancels in floating point.
    fn central_moments(&self) -> [f64; 3] {
        let pixels = self.powers[0];
        let origin = i128::from((self.powers[1] + pixels / 2) / pixels);
        let mut moved = self.powers.map(i128::from);
        for lowest in 1..=4 {
            for order in (lowest..=4).rev() {
                moved[order] -= origin * moved[order - 1];
            }
        }
        let [_, mean, second, third, fourth] = moved.map(|sum| to_f64(sum) / pixels as f64);
        [
            second - mean * mean,
            third - mean * (3.0 * second - 2.0 * mean * mean),
            fourth - mean * (4.0 * third - mean * (6.0 * second - 3.0 * mean * mean)),
        ]
    }
}
