//! The admin key and the master key: given, or kept in the data folder.
//!
//! A new master key is first written as `master.key.new`, then used by the store, then renamed.
//! Wherever that is interrupted, one of the two files fits, and the next start finds out which.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::Path,
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::Args;
use hookgate_gateway::{MasterKey, generate_key};
use hookgate_store::Store;

use crate::settings::StoreArgs;

pub const ADMIN_KEY_FILE: &str = "admin.key";
pub const MASTER_KEY_FILE: &str = "master.key";
pub const NEXT_MASTER_KEY_FILE: &str = "master.key.new";

#[derive(Args)]
pub struct RotateArgs {
    #[command(flatten)]
    store: StoreArgs,
    /// 64 hex digits; generated when the current key is the one in the data folder
    #[arg(long, env = "HOOKGATE_NEW_MASTER_KEY", hide_env_values = true, value_name = "KEY")]
    new_master_key: Option<String>,
}

pub fn admin_key(given: Option<&str>, data_dir: &Path) -> Result<String> {
    let path = data_dir.join(ADMIN_KEY_FILE);
    let key = match given {
        Some(key) => key.to_owned(),
        None => match read(&path)? {
            Some(key) => key,
            None => write(&path, generate_key())?,
        },
    };
    let key = key.trim();
    ensure!(
        !key.is_empty() && key.bytes().all(|b| b.is_ascii_graphic()),
        "the admin key must be ASCII text without spaces"
    );
    Ok(key.into())
}

pub async fn master_key(args: &StoreArgs, store: &Store) -> Result<MasterKey> {
    if let Some(text) = &args.master_key {
        let key = parse(text, "--master-key")?;
        ensure!(
            key.fits(store).await?,
            "wrong master key: this database's secrets are encrypted with another"
        );
        return Ok(key);
    }
    ensure!(
        args.database_url.is_none(),
        "with --database-url, give --master-key too, the same on every node"
    );
    let (current, next) =
        (args.data_dir.join(MASTER_KEY_FILE), args.data_dir.join(NEXT_MASTER_KEY_FILE));
    if !MasterKey::is_set(store).await? && !current.exists() {
        write(&current, MasterKey::generate())?;
    }
    for path in [&current, &next] {
        let Some(text) = read(path)? else { continue };
        let key = parse(&text, &path.display().to_string())?;
        if key.fits(store).await? {
            rename(path, &current)?;
            return Ok(key);
        }
    }
    bail!(
        "wrong master key: this database's secrets are encrypted with one that is not in {}; restore that file, or give --master-key",
        current.display()
    )
}

pub async fn rotate(RotateArgs { store: args, new_master_key }: RotateArgs) -> Result<()> {
    let has_database = args.database_url.is_some() || args.database_file().exists();
    ensure!(has_database, "there is no database in {}", args.data_dir.display());
    let in_folder = args.master_key.is_none();
    let text = new_master_key.or(in_folder.then(MasterKey::generate));
    let text = text.context("with --master-key, give --new-master-key too")?;
    let (new, store) = (parse(&text, "--new-master-key")?, args.open().await?);
    ensure!(MasterKey::is_set(&store).await?, "no server has used this database yet");
    if !in_folder && new.fits(&store).await? {
        println!("The new master key is already in use.");
        return Ok(());
    }

    let old = master_key(&args, &store).await?;
    let (current, next) =
        (args.data_dir.join(MASTER_KEY_FILE), args.data_dir.join(NEXT_MASTER_KEY_FILE));
    if in_folder {
        write(&next, text)?;
    }
    let count = old.rotate_to(&new, &store).await?;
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

fn parse(text: &str, origin: &str) -> Result<MasterKey> {
    text.parse().map_err(|problem| anyhow!("{origin}: {problem}"))
}

fn read(path: &Path) -> Result<Option<String>> {
    match fs::read_to_string(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        text => text.map(Some).with_context(|| format!("cannot read {}", path.display())),
    }
}

/// Whole or not at all, on disk before it returns, and for the owner's eyes only.
fn write(path: &Path, key: String) -> Result<String> {
    let draft = path.with_extension("draft");
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let file = options.write(true).create(true).truncate(true).open(&draft);
    let written =
        file.and_then(|mut file| writeln!(file, "{}", key.trim()).and_then(|()| file.sync_all()));
    written.with_context(|| format!("cannot write {}", path.display()))?;
    rename(&draft, path).map(|()| key)
}

fn rename(from: &Path, to: &Path) -> Result<()> {
    if from == to {
        return Ok(());
    }
    let sync_folder = |()| {
        to.parent().filter(|_| cfg!(unix)).map_or(Ok(()), |folder| File::open(folder)?.sync_all())
    };
    fs::rename(from, to)
        .and_then(sync_folder)
        .with_context(|| format!("cannot write {}", to.display()))
}
