//! A request written by hand, which can stall, run on for ever or be dropped.

use std::{
    io::{self, Read, Write},
    net::TcpStream,
};

use super::{Api, PATIENCE};

pub struct Upload(TcpStream);

impl Upload {
    pub fn connect(api: &Api) -> Self {
        let stream = TcpStream::connect(api.url.trim_start_matches("http://")).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.set_write_timeout(Some(PATIENCE)).unwrap();
        Self(stream)
    }

    /// Sends the head of a POST. `framing` is its `Content-Length` or `Transfer-Encoding` line.
    pub fn begin(api: &Api, path: &str, framing: &str) -> Self {
        let mut upload = Self::connect(api);
        let key = &api.key;
        let head = format!(
            "POST {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {key}\r\n{framing}\r\n\r\n"
        );
        upload.send(head).unwrap();
        upload
    }

    pub fn send(&mut self, bytes: impl AsRef<[u8]>) -> io::Result<()> {
        self.0.write_all(bytes.as_ref())
    }

    pub fn has_reply(&self) -> bool {
        self.0.set_nonblocking(true).unwrap();
        let has_reply = self.0.peek(&mut [0]).is_ok();
        self.0.set_nonblocking(false).unwrap();
        has_reply
    }

    /// All that the server says before it closes the connection.
    #[track_caller]
    pub fn reply(mut self) -> String {
        let mut reply = String::new();
        self.0.read_to_string(&mut reply).expect("the server did not close the connection");
        reply
    }
}
