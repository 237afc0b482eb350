//! Key files that are empty, missing or dead, and who owns what root writes.

use std::os::unix::fs::{MetadataExt, chown};

use super::*;

#[test]
fn a_bad_master_key_is_named_and_making_a_new_one_is_never_advised() {
    let install = used();
    for content in ["", "0123"] {
        fs::write(file(&install, "master.key"), content).unwrap();
        let refusal = install.refusal(&[]);
        assert_says(&refusal, &["hookgate-data/master.key", "restore that file"]);
        assert!(!refusal.contains("openssl"), "{refusal}");
    }
    assert!(!install.refusal(&["--master-key", "0123"]).contains("openssl"));
}

#[test]
fn an_empty_admin_key_is_named_and_its_advice_works() {
    let install = used();
    fs::write(file(&install, "admin.key"), "").unwrap();
    assert_says(&install.refusal(&[]), &["hookgate-data/admin.key", "delete it"]);
    fs::remove_file(file(&install, "admin.key")).unwrap();
    let server = install.start(&[]);
    assert_says(&server.log(), &["hookgate-data/admin.key was missing"]);
    assert_eq!(server.list("/messages").len(), 50);
}

#[test]
fn a_replaced_admin_key_leaves_the_folder_and_is_named_if_it_comes_back() {
    let install = used();
    let path = file(&install, "admin.key");
    let old = fs::read_to_string(&path).unwrap();
    stop(install.start(&["--admin-key", old.trim()]));
    assert!(path.exists());
    stop(install.start(&["--admin-key", ADMIN_KEY]));
    assert!(!path.exists());
    fs::write(&path, old).unwrap();
    assert_says(
        &install.refusal(&[]),
        &["hookgate-data/admin.key was replaced", "delete that file"],
    );
}

/// Run by another user, it checks only that the files are that user's.
#[test]
fn what_root_writes_belongs_to_the_owner_of_the_folder() {
    let install = Install::sqlite();
    fs::create_dir(install.data_dir()).unwrap();
    let _ = chown(install.data_dir(), Some(4242), Some(4243));
    let owner = |path: &Path| path.metadata().map(|file| (file.uid(), file.gid())).unwrap();
    let service = owner(&install.data_dir());

    install.start(&[]).kill();
    succeeds(&install, &["rotate-master-key"]);
    succeeds(&install, &["backup", "copy"]);
    for folder in [install.data_dir(), install.path("copy")] {
        for path in contents(&folder).keys().chain([&folder]) {
            assert_eq!(owner(path), service, "{path:?}");
        }
    }
}
