//! Hears what other nodes announce.

use std::future::poll_fn;

use tokio::{sync::mpsc, task::JoinSet};
use tokio_postgres::{AsyncMessage, Client};

use super::Server;
use crate::Result;

pub struct Listener {
    announcements: mpsc::Receiver<String>,
    _client: Client,
    _connection: JoinSet<()>,
}

impl Listener {
    pub(crate) async fn connect(server: &Server) -> Result<Self> {
        let (client, mut wire) = server.connect().await?;
        let (sender, announcements) = mpsc::channel(1024);
        let mut connection = JoinSet::new();
        connection.spawn(async move {
            while let Some(Ok(message)) = poll_fn(|context| wire.poll_message(context)).await {
                if let AsyncMessage::Notification(heard) = message {
                    let _ = sender.send(heard.payload().to_owned()).await;
                }
            }
        });
        client.batch_execute("LISTEN hookgate").await?;
        Ok(Self { announcements, _client: client, _connection: connection })
    }

    /// `None` once the connection is lost; whatever is announced after that is missed.
    pub async fn next(&mut self) -> Option<String> {
        self.announcements.recv().await
    }
}
