//! The gateway's end of a [`child`](super::child) process.

use std::{
    io::{self, BufReader, Write},
    os::unix::process::{CommandExt, ExitStatusExt},
    process::{Child, ChildStdin, ChildStdout, Command, Stdio},
};

use super::{
    child::{Answer, BUFFER_BYTES, OUT_OF_TIME, SCRIPT_COMMAND, Turn},
    engine::{ScriptLimits, out_of_time},
    script::Texts,
};

/// SIGINT, SIGKILL and SIGTERM come from outside, and say nothing of the script.
const OUTSIDE_SIGNALS: [i32; 3] = [2, 9, 15];

pub(super) struct Process {
    child: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
}

impl Process {
    pub fn start() -> io::Result<Self> {
        // Unlike its path, this still names the running version after an upgrade has replaced the file.
        let program = if cfg!(target_os = "linux") {
            "/proc/self/exe".into()
        } else {
            std::env::current_exe()?
        };
        let mut command = Command::new(program);
        // A group of its own lets it finish its work after a Ctrl-C, as the gateway does.
        command.arg0("hookgate").arg(SCRIPT_COMMAND).env_clear().process_group(0);
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        Ok(Self { child, input, output: BufReader::with_capacity(BUFFER_BYTES, output) })
    }

    pub fn begin(&mut self, turn: &Turn<&Texts>) -> io::Result<()> {
        self.input.write_all(&rmp_serde::to_vec(turn).map_err(io::Error::other)?)
    }

    pub fn next_answer(&mut self) -> io::Result<Answer> {
        rmp_serde::from_read(&mut self.output).map_err(io::Error::other)
    }

    /// After an answer has failed to come: what the script did wrong, if it was the script.
    pub fn blame(mut self, limits: &ScriptLimits) -> Option<String> {
        let _ = self.child.kill();
        let status = self.child.wait().ok()?;
        match status.signal() {
            Some(signal) if OUTSIDE_SIGNALS.contains(&signal) => None,
            _ if status.code() == Some(OUT_OF_TIME) => Some(out_of_time(limits)),
            _ => Some("it crashed the JavaScript engine".into()),
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
