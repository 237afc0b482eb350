//! Makes the store ready for the services: its contents upgraded, and its keys unwrapped.

use std::sync::Arc;

use hookgate_store::{Store, Tx};

use crate::{
    Config, MasterKey, Result,
    access::{KnownKeys, admin_key},
    upgrade::upgrade,
    vault::{DataKey, Vault},
};

pub(super) struct Opened {
    pub vault: Arc<Vault>,
    pub known_keys: Arc<KnownKeys>,
    /// Other nodes must hear of it.
    pub admin_key_is_new: bool,
}

pub(super) async fn open(
    config: &Config,
    store: &Store,
    master_key: MasterKey,
    admin_key: &str,
) -> Result<Opened> {
    let limits = config.limits;
    let publish_limits = move |tx: &Tx| {
        tx.set_meta("max_publish_bytes", limits.publish_bytes.to_string().as_bytes())?;
        tx.set_meta("max_name_bytes", limits.name_bytes.to_string().as_bytes())
    };
    // For the SQL function. Unchanged values write nothing, so a full disk still starts.
    store.write(publish_limits).await?;
    let ids = store.write(|tx| tx.id_key()).await?;

    let (key, admin, is_generated) =
        (master_key.clone(), admin_key.to_owned(), config.admin_key_is_generated);
    let prepare = move |tx: &Tx| {
        upgrade(tx, &key)?;
        let data_key = DataKey::of_store(tx, &key)?;
        let admin_key_is_new = admin_key::adopt(tx, &data_key, &admin, is_generated)?;
        let known_keys = KnownKeys::new(&admin, &data_key);
        known_keys.read(tx).map(|()| (data_key, known_keys, admin_key_is_new))
    };
    let (data_key, known_keys, admin_key_is_new) = store.upkeep(prepare).await?;
    store.unlock(data_key.payloads.clone());
    let vault = Arc::new(Vault { master_key, data_key, ids });
    Ok(Opened { vault, known_keys: known_keys.into(), admin_key_is_new })
}
