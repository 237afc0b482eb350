//! One HTTP connection, with nothing above hyper that would cost the load process time.

use std::net::SocketAddr;

use anyhow::{Result, ensure};
use bytes::Bytes;
use http::header::{AUTHORIZATION, CONTENT_TYPE, HOST};
use http::request::Builder;
use http::{Method, Request, StatusCode};
use http_body_util::{BodyExt, Full};
use hyper::client::conn::http1::{SendRequest, handshake};
use hyper_util::rt::TokioIo;
use serde_json::Value;
use tokio::net::TcpStream;

pub struct Connection {
    requests: SendRequest<Full<Bytes>>,
    authorization: String,
}

impl Connection {
    pub async fn open(address: SocketAddr, key: &str) -> Result<Self> {
        let stream = TcpStream::connect(address).await?;
        stream.set_nodelay(true)?;
        let (requests, connection) = handshake(TokioIo::new(stream)).await?;
        tokio::spawn(connection);
        Ok(Self { requests, authorization: format!("Bearer {key}") })
    }

    pub fn request(&self, method: Method, path: &str, tenant: &str) -> Builder {
        anonymous(method, path)
            .header(AUTHORIZATION, &self.authorization)
            .header("hookgate-tenant", tenant)
    }

    pub async fn send(&mut self, request: Request<Full<Bytes>>) -> Result<(StatusCode, Bytes)> {
        self.requests.ready().await?;
        let (head, body) = self.requests.send_request(request).await?.into_parts();
        Ok((head.status, body.collect().await?.to_bytes()))
    }

    pub async fn get(&mut self, tenant: &str, path: &str) -> Result<Bytes> {
        self.call(Method::GET, tenant, path, Bytes::new()).await
    }

    pub async fn post(&mut self, tenant: &str, path: &str, body: Value) -> Result<Value> {
        let reply = self.call(Method::POST, tenant, path, body.to_string().into()).await?;
        Ok(if reply.is_empty() { Value::Null } else { serde_json::from_slice(&reply)? })
    }

    pub async fn patch(&mut self, tenant: &str, path: &str, body: Value) -> Result<()> {
        self.call(Method::PATCH, tenant, path, body.to_string().into()).await.map(drop)
    }

    async fn call(
        &mut self,
        method: Method,
        tenant: &str,
        path: &str,
        body: Bytes,
    ) -> Result<Bytes> {
        let request = self.request(method, path, tenant).body(Full::new(body))?;
        let (status, reply) = self.send(request).await?;
        ensure!(status.is_success(), "{path}: {status}: {}", String::from_utf8_lossy(&reply));
        Ok(reply)
    }
}

pub fn anonymous(method: Method, path: &str) -> Builder {
    let request = Request::builder().method(method).uri(path);
    request.header(HOST, "localhost").header(CONTENT_TYPE, "application/json")
}
