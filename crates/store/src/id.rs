//! Public ids that need no index.

use std::{fmt, str::FromStr};

/// A row number and a random salt, written as 32 hex digits.
///
/// The row number makes a look-up one step in the primary key. The salt keeps ids distinct between
/// installations, and after a restore from backup reissues row numbers: a receiver that drops
/// repeated ids must never mistake a new delivery for an old one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Id {
    pub row: i64,
    pub salt: i64,
}

/// Multiplying by an odd number is reversible, and makes neighbouring rows look unalike.
const SCATTER: i64 = 0x9e37_79b9_7f4a_7c15_u64 as i64;
const GATHER: i64 = 0xf1de_83e1_9937_733d_u64 as i64;

impl Id {
    pub(crate) fn salted(row: i64) -> Self {
        Self { row, salt: fastrand::i64(..) }
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}{:016x}", self.row.wrapping_mul(SCATTER) ^ self.salt, self.salt)
    }
}

impl FromStr for Id {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let both = u128::from_str_radix(text, 16).ok().filter(|_| text.len() == 32).ok_or(())?;
        let salt = both as i64;
        Ok(Self { row: ((both >> 64) as i64 ^ salt).wrapping_mul(GATHER), salt })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_reads_back_in_either_case() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..1000 {
            let id = Id { row: random.i64(1..), salt: random.i64(..) };
            assert_eq!(id.to_string().parse(), Ok(id));
            assert_eq!(id.to_string().to_uppercase().parse(), Ok(id));
        }
        assert_eq!("abc".parse::<Id>(), Err(()));
    }
}
