//! Making the files of a data folder, so that only its owner can read them, whoever runs the command.

use std::{
    fs::File,
    io::{self, ErrorKind},
    path::Path,
};

/// Creates a file that belongs with `database`. It fails if something has that name, so root never
/// follows a link to another file and gives that away.
pub fn create(path: &Path, database: &Path) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let file = options.write(true).create_new(true).open(path)?;
    give_to_owner(&file, database);
    Ok(file)
}

/// For writing. A file that is there keeps its contents and its owner.
pub fn open_or_create(path: &Path, database: &Path) -> io::Result<File> {
    match create(path, database) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            File::options().write(true).open(path)
        }
        created => created,
    }
}

/// Gives what root has made to the owner of the data folder, or else of the database in it.
#[cfg(unix)]
pub fn give_to_owner(file: &File, database: &Path) {
    use std::os::unix::fs::{MetadataExt, fchown};
    let places = database.parent().into_iter().chain([database]);
    let owner = places.filter_map(|place| place.metadata().ok()).find(|place| place.uid() != 0);
    if let Some(owner) = owner
        && file.metadata().is_ok_and(|file| file.uid() == 0)
    {
        // Some file systems have no owners to change.
        let _ = fchown(file, Some(owner.uid()), Some(owner.gid()));
    }
}

#[cfg(not(unix))]
pub fn give_to_owner(_: &File, _: &Path) {}

/// Puts the names in a folder on disk.
pub fn sync_folder(folder: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
}
