//! The admin key and the master key: given, or kept in the data folder.
//!
//! A new master key is first written as `master.key.new`, then used by the store, then renamed.
//! Wherever that is interrupted, one of the two files fits, and the next start finds out which.

use std::path::Path;

use anyhow::{Context, Error, Result, anyhow, bail, ensure};
use clap::Args;
use hookgate_gateway::{MasterKey, generate_key};
use hookgate_store::{Store, Tx};

use crate::{
    data_folder::{
        self, ADMIN_KEY_FILE, MASTER_KEY_FILE, NEXT_MASTER_KEY_FILE, read, rename, write,
    },
    settings::{ServeArgs, StoreArgs},
};

/// In `meta`: where the last start found its master key.
const MASTER_KEY_PLACE: &str = "master_key_place";
const IN_FOLDER: &[u8] = b"folder";

#[derive(Args)]
pub struct RotateArgs {
    #[command(flatten)]
    store: StoreArgs,
    /// 64 hex digits; generated when the current key is the one in the data folder
    #[arg(long, env = "HOOKGATE_NEW_MASTER_KEY", hide_env_values = true, value_name = "KEY")]
    new_master_key: Option<String>,
}

pub fn admin_key(given: Option<&str>, data_dir: &Path) -> Result<String> {
    let is_valid = |key: &str| !key.is_empty() && key.bytes().all(|b| b.is_ascii_graphic());
    if let Some(key) = given.map(str::trim) {
        ensure!(is_valid(key), "--admin-key: the admin key must be ASCII text without spaces");
        return Ok(key.into());
    }
    let path = data_dir.join(ADMIN_KEY_FILE);
    let Some(key) = read(&path)? else {
        let key = generate_key();
        write(&path, &key)?;
        if data_dir.join(data_folder::ADDRESS_LOCK_FILE).exists() {
            let path = path.display();
            tracing::warn!(
                "{path} was missing and no --admin-key was given, so it holds a new admin key"
            );
        }
        return Ok(key);
    };
    ensure!(
        is_valid(&key),
        "{} is empty or holds no admin key: restore that file, or delete it to have a new key made. No data depends on it",
        path.display()
    );
    Ok(key)
}

/// Names the file, if the gateway would not start because of the key in it.
pub fn explain_refusal(args: &ServeArgs, error: hookgate_gateway::Error) -> Error {
    if error.code != "admin_key_replaced" || args.admin_key.is_some() {
        return error.into();
    }
    anyhow!(
        "the admin key in {} was replaced by another, and cannot be used again: give the current one as --admin-key, or delete that file to have a new key made",
        args.store.data_dir.join(ADMIN_KEY_FILE).display()
    )
}

/// Once the gateway has taken `current`, any other key in the folder could only mislead.
pub fn remove_dead_admin_key(current: &str, data_dir: &Path) {
    let path = data_dir.join(ADMIN_KEY_FILE);
    if read(&path).is_ok_and(|key| key.is_some_and(|key| key != current)) {
        let file = path.display();
        match data_folder::remove(&path) {
            Ok(()) => tracing::info!("deleted {file}, since --admin-key has replaced its key"),
            Err(error) => tracing::warn!(%error, "cannot delete {file}, whose key no longer works"),
        }
    }
}

pub async fn master_key(args: &StoreArgs, store: &Store) -> Result<MasterKey> {
    let is_set = MasterKey::is_set(store).await?;
    if let Some(text) = &args.master_key {
        let key = if is_set { parse_existing(text)? } else { parse_new(text, "--master-key")? };
        ensure!(key.fits(store).await?, WRONG_MASTER_KEY);
        store.checkpoint().await;
        return Ok(key);
    }
    ensure!(
        args.database_url.is_none(),
        "with --database-url, give --master-key too, the same on every node"
    );
    let (current, next) =
        (args.data_dir.join(MASTER_KEY_FILE), args.data_dir.join(NEXT_MASTER_KEY_FILE));
    if !is_set {
        write(&next, &MasterKey::generate())?;
    }
    for path in [&current, &next] {
        let Some(key) = read(path)?.and_then(|text| text.parse::<MasterKey>().ok()) else {
            continue;
        };
        if key.fits(store).await? {
            if *path == next {
                // So that a database file which lies beside `master.key` knows that key by itself.
                store.checkpoint().await;
                rename(&next, &current)?;
            }
            return Ok(key);
        }
    }
    bail!(no_master_key_in(&args.data_dir)?)
}

/// Lets `backup` tell a `master.key` that was lost from one that never was.
pub async fn note_master_key_place(args: &StoreArgs, store: &Store) -> Result<()> {
    let place = if args.master_key.is_none() { IN_FOLDER } else { b"setting" };
    Ok(store.write(move |tx| tx.set_meta(MASTER_KEY_PLACE, place)).await?)
}

pub fn master_key_was_in_folder(tx: &Tx) -> Result<bool> {
    Ok(tx.meta(MASTER_KEY_PLACE)?.is_some_and(|place| place == IN_FOLDER))
}

pub const WRONG_MASTER_KEY: &str =
    "wrong master key: this database's secrets are encrypted with another than --master-key";

/// What to say when no key in the folder fits its database.
pub fn no_master_key_in(data_dir: &Path) -> Result<String> {
    let path = data_dir.join(MASTER_KEY_FILE);
    let state = match read(&path)? {
        None => "is missing",
        Some(text) if text.is_empty() => "is empty",
        Some(_) => "holds something else",
    };
    Ok(format!(
        "wrong master key: only the key that encrypted this database's secrets can open them, and {} {state}; restore that file from a backup, or give that key as --master-key",
        path.display()
    ))
}

pub async fn rotate(RotateArgs { store: args, new_master_key }: RotateArgs) -> Result<()> {
    if args.database_url.is_none() {
        data_folder::require_database(&args.data_dir)?;
    }
    let in_folder = args.master_key.is_none();
    let text = new_master_key.or(in_folder.then(MasterKey::generate));
    let text = text.context("with --master-key, give --new-master-key too")?;
    let (new, store) = (parse_new(&text, "--new-master-key")?, args.open().await?);
    ensure!(MasterKey::is_set(&store).await?, "no server has used this database yet");
    if !in_folder && new.fits(&store).await? {
        println!("The new master key is already in use.");
        return Ok(());
    }

    let old = master_key(&args, &store).await?;
    let (current, next) =
        (args.data_dir.join(MASTER_KEY_FILE), args.data_dir.join(NEXT_MASTER_KEY_FILE));
    if in_folder {
        write(&next, &text)?;
    }
    let count = old.rotate_to(&new, &store).await?;
    store.checkpoint().await;
    if in_folder {
        rename(&next, &current)?;
    }
    store.close().await;
    let place = if in_folder {
        format!("It is in {}", current.display())
    } else {
        "Start the servers with it".into()
    };
    println!("The secrets of {count} endpoints and sources now use the new master key. {place}.");
    Ok(())
}

fn parse_new(text: &str, flag: &str) -> Result<MasterKey> {
    text.parse().map_err(|problem| anyhow!("{flag}: {problem}"))
}

/// For a database that has a key, where the advice to make one would do harm.
pub fn parse_existing(text: &str) -> Result<MasterKey> {
    text.parse().ok().context(
        "--master-key: a master key is 64 hex digits; give the one that encrypted this database's secrets",
    )
}
