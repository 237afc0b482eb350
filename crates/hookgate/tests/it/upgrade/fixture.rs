//! An installation as a release left it. `fixtures/make.py` says what it holds.

use std::{fs, path::PathBuf, process::Command};

use super::{tunnel::Tunnel, *};

const RELEASE: &str = "6a6a92e";

pub struct Fixture {
    pub install: Install,
    /// What the release answered and sent while the store was made.
    pub record: Value,
    tunnel: Tunnel,
}

impl Fixture {
    pub fn on(install: Install) -> Self {
        let folder = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/it/upgrade/fixtures");
        let store = if install.database.is_some() { "postgres" } else { "sqlite" };
        let read = |name: &str| {
            let path = folder.join(RELEASE).join(store).join(name);
            let output = Command::new("gzip").arg("-dc").arg(path).output().unwrap();
            assert!(output.status.success(), "{output:?}");
            output.stdout
        };
        if let Some(database) = &install.database {
            database.sql(&String::from_utf8(read("dump.sql.gz")).unwrap()).unwrap();
        } else {
            let data_dir = install.data_dir();
            fs::create_dir(&data_dir).unwrap();
            fs::write(data_dir.join("hookgate.db"), read("hookgate.db.gz")).unwrap();
            fs::write(data_dir.join("admin.key"), ADMIN_KEY).unwrap();
            fs::write(data_dir.join("master.key"), MASTER_KEY).unwrap();
        }
        let record = serde_json::from_slice(&read("record.json.gz")).unwrap();
        Self { install, record, tunnel: Tunnel::closed() }
    }

    /// With a retention that keeps the fixture however old it gets.
    pub fn start(&self) -> Server {
        let proxy = self.tunnel.url();
        let flags = ["--dev", "--retention", "36500d", "--lease", "10m", "--egress-proxy", &proxy];
        self.install.start(&flags)
    }

    /// Lets the server send, to this receiver.
    pub fn receiver(&self) -> Receiver {
        let receiver = Receiver::answering(200);
        self.tunnel.open_to(receiver.address);
        receiver
    }

    /// The id or token that the record has under this name.
    #[track_caller]
    pub fn named(&self, name: &str) -> String {
        text(self.record["names"].get(name).expect(name))
    }
}
