//! An empty folder to type commands in, with none of the caller's `HOOKGATE_*` variables.

use std::{
    fs::{self, File},
    io::{BufRead, BufReader, Read},
    path::PathBuf,
    process::{Child, Command, ExitStatus, Output, Stdio},
    sync::{Arc, Mutex, OnceLock},
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use serde_json::Value;

use crate::support::{ADMIN_KEY, Install, PATIENCE, signal};

pub const SECRET: &str = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw";

#[track_caller]
pub fn eventually<T>(what: impl Fn() -> String, mut check: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(value) = check() {
            return value;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {}", what());
        thread::sleep(Duration::from_millis(50));
    }
}

/// With the lock that vouches for the address of a node on PostgreSQL.
pub struct Shell(Install, OnceLock<File>);

impl Shell {
    /// Its servers run on PostgreSQL if the tests have one.
    pub fn new() -> Self {
        Self(Install::new(), OnceLock::new())
    }

    pub fn on_sqlite() -> Self {
        Self(Install::sqlite(), OnceLock::new())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap().trim().into()
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    /// Splits `line` at spaces, except between single quotes.
    pub fn command(&self, line: &str) -> Command {
        let mut command = self.0.command(&[]);
        for (index, part) in line.split('\'').enumerate() {
            match index % 2 {
                0 => command.args(part.split_whitespace()),
                _ => command.arg(part),
            };
        }
        command
    }

    pub fn output(&self, line: &str) -> Output {
        self.command(line).output().unwrap()
    }

    /// Standard output of a command that must succeed.
    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        let output = self.output(line);
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// Standard error of a command that must fail, and not by a panic.
    #[track_caller]
    pub fn fails(&self, line: &str) -> String {
        let output = self.output(line);
        assert!(matches!(output.status.code(), Some(1 | 2)), "{line}: {output:?}");
        String::from_utf8(output.stderr).unwrap()
    }

    #[track_caller]
    pub fn list(&self, line: &str) -> Vec<Value> {
        self.ok(&format!("{line} --json")).lines().map(|line| line.parse().unwrap()).collect()
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        self.ok(&format!("{line} --json")).parse().unwrap()
    }

    #[track_caller]
    pub fn list_of(&self, count: usize, line: &str) -> Vec<Value> {
        let full = || Some(self.list(line)).filter(|items| items.len() == count);
        eventually(|| format!("{count} from `{line}`, not {:?}", self.list(line)), full)
    }

    pub fn start(&self, line: &str) -> Running {
        Running::start(&mut self.command(line))
    }

    pub fn serve(&self) -> Running {
        self.serve_with("")
    }

    pub fn serve_with(&self, flags: &str) -> Running {
        let server = self.start(&format!("serve --dev {flags}"));
        let url = server.url();
        if self.0.database.is_some() {
            // A node on PostgreSQL has no data folder. This one saves each command two flags.
            fs::create_dir_all(self.0.data_dir()).unwrap();
            self.write("hookgate-data/url", url);
            self.write("hookgate-data/admin.key", ADMIN_KEY);
            let lock = || File::create(self.path("hookgate-data/url.lock")).unwrap();
            self.1.get_or_init(lock).lock().unwrap();
        }
        server
    }

    /// A sink that knows [`SECRET`] and prints JSON.
    pub fn sink(&self, flags: &str) -> Running {
        self.start(&format!("sink --listen 127.0.0.1:0 --json --secret {SECRET} {flags}"))
    }
}

/// A command that keeps running, and what it has printed on both streams. Killed when dropped.
pub struct Running {
    pub child: Child,
    printed: Arc<Mutex<String>>,
    readers: Vec<JoinHandle<()>>,
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let printed = Arc::new(Mutex::new(String::new()));
        let streams: [Box<dyn Read + Send>; 2] =
            [Box::new(child.stdout.take().unwrap()), Box::new(child.stderr.take().unwrap())];
        let readers = streams.map(|stream| {
            let printed = printed.clone();
            thread::spawn(move || {
                for line in BufReader::new(stream).lines().map_while(Result::ok) {
                    printed.lock().unwrap().push_str(&(line + "\n"));
                }
            })
        });
        Self { child, printed, readers: readers.into() }
    }

    pub fn printed(&self) -> String {
        self.printed.lock().unwrap().clone()
    }

    /// Waits for `text`, and returns the rest of its line.
    #[track_caller]
    pub fn after(&self, text: &str) -> String {
        let rest = || Some(self.printed().split_once(text)?.1.lines().next()?.trim().to_owned());
        eventually(|| format!("{text:?} in:\n{}", self.printed()), rest)
    }

    /// The first address that it printed.
    #[track_caller]
    pub fn url(&self) -> String {
        let rest = self.after("http://127.0.0.1:");
        format!("http://127.0.0.1:{}", rest.split(|c: char| !c.is_ascii_digit()).next().unwrap())
    }

    /// Waits for at least `count` lines of JSON, and returns all that there are.
    #[track_caller]
    pub fn objects(&self, count: usize) -> Vec<Value> {
        let enough = || {
            let all = Vec::from_iter(self.printed().lines().filter_map(|line| line.parse().ok()));
            (all.len() >= count).then_some(all)
        };
        eventually(|| format!("{count} objects in:\n{}", self.printed()), enough)
    }

    #[track_caller]
    pub fn send(&self, name: &str) {
        signal(self.child.id(), name);
    }

    /// Sends a signal, and waits for the end.
    #[track_caller]
    pub fn signal(&mut self, name: &str) -> ExitStatus {
        self.send(name);
        self.wait()
    }

    #[track_caller]
    pub fn wait(&mut self) -> ExitStatus {
        let status = eventually(|| "the command to end".into(), || self.child.try_wait().unwrap());
        self.readers.drain(..).for_each(|reader| reader.join().unwrap());
        status
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not a string"))
}

#[track_caller]
pub fn assert_has(printed: impl AsRef<str>, part: &str) {
    assert!(printed.as_ref().contains(part), "no {part:?} in:\n{}", printed.as_ref());
}
