//! Public ids that need no index, and say nothing of how many others there are.

use std::sync::Arc;

use aws_lc_rs::cipher::{
    AES_128, AES_128_KEY_LEN, DecryptingKey, DecryptionContext, EncryptingKey, UnboundCipherKey,
};

use crate::{Error, Result, Tx};

/// The key's name in `meta`. It is not sealed: whoever can read it can count the rows anyway.
const KEY_NAME: &str = "id_key";

/// A row number and a random salt. An [`IdKey`] writes them as 32 hex digits.
///
/// The row number makes a look-up one step in the primary key. The salt keeps ids distinct after a
/// restore from backup reissues row numbers: a receiver that drops repeated ids must never mistake
/// a new delivery for an old one.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Id {
    pub row: i64,
    pub salt: i64,
}

impl Id {
    pub(crate) fn salted(row: i64) -> Self {
        Self { row, salt: Self::new_salt() }
    }

    pub(crate) fn new_salt() -> i64 {
        fastrand::i64(..)
    }
}

/// Enciphers an id as one AES block. Rows are numbered across tenants, so in the clear any two ids
/// would give away the installation's volume.
#[derive(Clone)]
pub struct IdKey(Arc<(EncryptingKey, DecryptingKey)>);

impl IdKey {
    fn new(bytes: &[u8]) -> Option<Self> {
        let key = || UnboundCipherKey::new(&AES_128, bytes).ok();
        Some(Self(Arc::new((EncryptingKey::ecb(key()?).ok()?, DecryptingKey::ecb(key()?).ok()?))))
    }

    pub fn show(&self, id: Id) -> String {
        let (encrypting, _) = &*self.0;
        let mut block = (i128::from(id.row) << 64 | i128::from(id.salt as u64)).to_be_bytes();
        encrypting.encrypt(&mut block).expect("an id is one whole block");
        format!("{:032x}", u128::from_be_bytes(block))
    }

    /// An imported delivery goes by the id that it was `given` before.
    pub fn show_delivery(&self, id: Id, given: Option<&str>) -> String {
        given.map_or_else(|| self.show(id), Into::into)
    }

    pub fn read(&self, text: &str) -> Option<Id> {
        let (_, decrypting) = &*self.0;
        let mut block =
            u128::from_str_radix(text, 16).ok().filter(|_| text.len() == 32)?.to_be_bytes();
        decrypting.decrypt(&mut block, DecryptionContext::None).ok()?;
        let both = i128::from_be_bytes(block);
        Some(Id { row: (both >> 64) as i64, salt: both as i64 })
    }
}

impl Tx<'_> {
    /// The installation's key, made at the first call. Writes take turns, so nodes agree on it.
    pub fn id_key(&self) -> Result<IdKey> {
        if self.meta(KEY_NAME)?.is_none() {
            let mut bytes = [0; AES_128_KEY_LEN];
            aws_lc_rs::rand::fill(&mut bytes)
                .map_err(|_| Error::Fault("no random bytes".into()))?;
            self.set_meta(KEY_NAME, &bytes)?;
        }
        let key = self.meta(KEY_NAME)?.and_then(|bytes| IdKey::new(&bytes));
        key.ok_or_else(|| Error::Fault("the stored key for ids is damaged".into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_reads_back_in_either_case_and_only_with_its_key() {
        let (key, other) = (IdKey::new(&[1; 16]).unwrap(), IdKey::new(&[2; 16]).unwrap());
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..1000 {
            let id = Id { row: random.i64(1..), salt: random.i64(..) };
            let text = key.show(id);
            assert_eq!(key.read(&text), Some(id));
            assert_eq!(key.read(&text.to_uppercase()), Some(id));
            assert_ne!(other.read(&text), Some(id));
        }
        assert_eq!(key.read("abc"), None);
    }

    /// Receivers keep ids, so their spelling can never change. This is FIPS 197's example.
    #[test]
    fn an_id_is_the_aes_block_of_its_row_and_then_its_salt() {
        let key = IdKey::new(&Vec::from_iter(0..16)).unwrap();
        let id = Id { row: 0x0011_2233_4455_6677, salt: 0x8899_aabb_ccdd_eeff_u64 as i64 };
        assert_eq!(key.show(id), "69c4e0d86a7b0430d8cdb78070b4c55a");
    }
}
