//! The admin key, which the operator replaces by restarting with another.
//!
//! The store remembers each one, so that a replaced key stays dead on every node, and wherever a
//! copy of it turns up.

use hookgate_store::{AdminKeyState, Tx};

use crate::{Error, Result, vault::DataKey};

/// Returns whether it replaces another.
pub(crate) fn adopt(tx: &Tx, data_key: &DataKey, key: &str, is_generated: bool) -> Result<bool> {
    let digest = data_key.digest(key);
    match tx.admin_key_state(&digest)? {
        AdminKeyState::Current if is_generated => Ok(false),
        // The operator may have chosen to keep the generated key, by giving it.
        AdminKeyState::Current => Ok(tx.end_suspended_admin_key().map(|()| false)?),
        AdminKeyState::Unknown | AdminKeyState::Suspended => {
            Ok(tx.replace_admin_key(&digest, is_generated).map(|()| true)?)
        }
        AdminKeyState::Replaced => Err(Error::conflict(
            "admin_key_replaced",
            "this admin key was replaced by another, and cannot be used again: \
             give the current one as --admin-key, or a new one",
        )),
    }
}
