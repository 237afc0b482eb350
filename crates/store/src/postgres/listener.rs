//! Hears what other nodes announce.

use std::future::poll_fn;

use tokio::{sync::mpsc, task::JoinSet, time::timeout};
use tokio_postgres::{AsyncMessage, Client};

use super::{Server, server::HostWatch};
use crate::{Error, Result, purpose::Purpose};

/// A migration knows a running node by this statement, so it must never change.
pub(super) const LISTEN: &str = "LISTEN hookgate";

pub struct Listener {
    announcements: mpsc::Receiver<String>,
    host: HostWatch,
    _client: Client,
    _connection: JoinSet<()>,
}

impl Listener {
    pub(crate) async fn connect(server: &Server) -> Result<Self> {
        let (client, mut wire, host) = server.connect().await?;
        let (sender, announcements) = mpsc::channel(1024);
        let mut connection = JoinSet::new();
        connection.spawn(async move {
            while let Some(Ok(message)) = poll_fn(|context| wire.poll_message(context)).await {
                if let AsyncMessage::Notification(heard) = message {
                    let _ = sender.send(heard.payload().to_owned()).await;
                }
            }
        });
        let listen = timeout(Purpose::Lookup.patience(), client.batch_execute(LISTEN));
        listen.await.map_err(|_| Error::Unavailable("PostgreSQL did not answer".into()))??;
        Ok(Self { announcements, host, _client: client, _connection: connection })
    }

    /// `None` once the connection is lost; whatever is announced after that is missed.
    pub async fn next(&mut self) -> Option<String> {
        tokio::select! {
            announcement = self.announcements.recv() => announcement,
            _ = self.host.changed() => None,
        }
    }
}
