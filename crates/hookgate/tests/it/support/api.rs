//! A client for the API, with short-cuts for what most tests set up.

use std::time::Duration;

use serde_json::{Value, json};
use ureq::{Agent, http};

use super::{PATIENCE, eventually, hmac_hex, text};

#[derive(Clone)]
pub struct Api {
    pub url: String,
    pub key: String,
    headers: Vec<(String, String)>,
    agent: Agent,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: http::HeaderMap,
    pub body: Vec<u8>,
    /// Null if the body is not JSON.
    pub json: Value,
}

impl Api {
    pub fn new(url: &str, key: &str) -> Self {
        let config =
            Agent::config_builder().http_status_as_error(false).proxy(None).max_redirects(0);
        let config = config.timeout_global(Some(PATIENCE)).max_idle_age(Duration::from_millis(500));
        Self { url: url.into(), key: key.into(), headers: Vec::new(), agent: config.build().into() }
    }

    /// An empty key sends no `Authorization`.
    pub fn with_key(&self, key: &str) -> Self {
        Self::new(&self.url, key)
    }

    pub fn with_header(&self, name: &str, value: &str) -> Self {
        let mut api = self.clone();
        api.headers.push((name.into(), value.into()));
        api
    }

    pub fn for_tenant(&self, tenant: &str) -> Self {
        self.with_header("Hookgate-Tenant", tenant)
    }

    /// `None` if no reply came.
    pub fn try_send(&self, method: &str, path: &str, body: &[u8]) -> Option<Reply> {
        let mut request =
            http::Request::builder().method(method).uri(format!("{}{path}", self.url));
        if !self.key.is_empty() {
            request = request.header("Authorization", format!("Bearer {}", self.key));
        }
        let request =
            self.headers.iter().fold(request, |request, (name, value)| request.header(name, value));
        let response = match method {
            "POST" | "PATCH" | "PUT" => self.agent.run(request.body(body).unwrap()),
            _ => self.agent.run(request.body(()).unwrap()),
        };
        let (parts, mut body) = response.ok()?.into_parts();
        let body = body.with_config().limit(1 << 30).read_to_vec().ok()?;
        let json = serde_json::from_slice(&body).unwrap_or_default();
        Some(Reply { status: parts.status.as_u16(), headers: parts.headers, body, json })
    }

    #[track_caller]
    pub fn send(&self, method: &str, path: &str, body: impl AsRef<[u8]>) -> Reply {
        self.try_send(method, path, body.as_ref()).expect("no reply came")
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Reply {
        self.send("GET", path, "")
    }

    #[track_caller]
    pub fn delete(&self, path: &str) -> Reply {
        self.send("DELETE", path, "")
    }

    #[track_caller]
    pub fn post(&self, path: &str, body: Value) -> Reply {
        self.send("POST", path, body.to_string())
    }

    #[track_caller]
    pub fn patch(&self, path: &str, body: Value) -> Reply {
        self.send("PATCH", path, body.to_string())
    }

    #[track_caller]
    pub fn put(&self, path: &str, body: Value) -> Reply {
        self.send("PUT", path, body.to_string())
    }

    /// A request without a body, such as `POST /deliveries/1/cancel`.
    #[track_caller]
    pub fn call(&self, request: &str) -> Reply {
        let (method, path) = request.split_once(' ').unwrap();
        self.send(method, path, "")
    }

    /// All pages of a list such as `/dead-letters?replayed=false`.
    #[track_caller]
    pub fn list(&self, path: &str) -> Vec<Value> {
        let (route, query) = path.split_once('?').unwrap_or((path, ""));
        let plural =
            route.rsplit('/').next().unwrap().replace('-', "_").replace("audit", "entries");
        let (mut items, mut cursor) = (Vec::new(), String::new());
        loop {
            let page = self.get(&format!("{route}?{query}&cursor={cursor}")).expect(200);
            items.extend(page[&plural].as_array().unwrap().iter().cloned());
            let Some(next) = page["next_cursor"].as_str() else { return items };
            cursor = next.into();
        }
    }

    /// Waits until the list has exactly `count` items.
    #[track_caller]
    pub fn await_list(&self, path: &str, count: usize) -> Vec<Value> {
        eventually(&format!("{path} lists {count}"), || {
            Some(self.list(path)).filter(|items| items.len() == count)
        })
    }

    /// Makes a tenant, and returns a client with a `manage` key of its own.
    #[track_caller]
    pub fn new_tenant(&self, id: &str) -> Self {
        self.post("/tenants", json!({"id": id})).expect(201);
        self.for_tenant(id).new_manager()
    }

    #[track_caller]
    pub fn new_key(&self, fields: Value) -> Self {
        self.with_key(&text(&self.post("/keys", fields).expect(201)["key"]))
    }

    /// A client with a new `manage` key.
    #[track_caller]
    pub fn new_manager(&self) -> Self {
        self.new_key(json!({"scope": "manage"}))
    }

    /// A client that calls with a new portal link's token.
    #[track_caller]
    pub fn new_portal_link(&self) -> Self {
        self.portal_link_with(json!({}))
    }

    #[track_caller]
    pub fn portal_link_with(&self, fields: Value) -> Self {
        let url = text(&self.post("/portal-links", fields).expect(201)["url"]);
        self.with_key(url.split_once("#token=").unwrap().1)
    }

    /// Makes an endpoint, and returns its id.
    #[track_caller]
    pub fn endpoint(&self, url: &str, mut fields: Value) -> String {
        fields["url"] = url.into();
        text(&self.post("/endpoints", fields).expect(201)["id"])
    }

    /// Makes a poll endpoint, and returns a client with its token.
    #[track_caller]
    pub fn poll_endpoint(&self, mut fields: Value) -> Self {
        fields["kind"] = "poll".into();
        self.with_key(&text(&self.post("/endpoints", fields).expect(201)["token"]))
    }

    #[track_caller]
    pub fn publish(&self, event_type: &str, data: Value) -> Value {
        self.post("/messages", json!({"event_type": event_type, "data": data})).expect(202)
    }

    /// Publishes a message for which there is one endpoint, and returns its delivery's id.
    #[track_caller]
    pub fn publish_one(&self) -> String {
        let accepted = self.publish("invoice.paid", json!({}));
        assert_eq!(accepted["deliveries"].as_array().unwrap().len(), 1);
        text(&accepted["deliveries"][0]["id"])
    }

    /// Waits until the delivery has the status, and returns it with its attempts.
    #[track_caller]
    pub fn await_status(&self, delivery: &str, status: &str) -> Value {
        let get = || self.get(&format!("/deliveries/{delivery}")).expect(200);
        eventually(&format!("the delivery is {status}"), || {
            Some(get()).filter(|found| found["status"] == status)
        })
    }

    /// Waits until the delivery has at least so many attempts, and returns it with them.
    #[track_caller]
    pub fn await_attempts(&self, delivery: &str, count: usize) -> Value {
        eventually(&format!("the delivery has at least {count} attempts"), || {
            let found = self.get(&format!("/deliveries/{delivery}")).expect(200);
            (found["attempts"].as_array().unwrap().len() >= count).then_some(found)
        })
    }

    /// A server that refuses a request before its body has come closes the connection. A client
    /// that is refused very often would sooner or later send its next request into that.
    pub fn connecting_anew(&self) -> Self {
        self.with_header("Connection", "close")
    }

    /// A client for the routes under a prefix, such as `/api/v1`.
    pub fn under(&self, prefix: &str) -> Self {
        Self { url: format!("{}{prefix}", self.url), ..self.clone() }
    }

    /// A client whose long operations answer with their task.
    pub fn not_waiting(&self) -> Self {
        self.with_header("Prefer", "respond-async")
    }

    /// Waits until the task has ended, and returns it.
    #[track_caller]
    pub fn await_task(&self, task: &Value) -> Value {
        let get = || self.get(&format!("/tasks/{}", text(&task["id"]))).expect(200);
        eventually("the task ends", || Some(get()).filter(|task| task["status"] != "running"))
    }

    /// Makes a generic source, and returns its id.
    #[track_caller]
    pub fn source(&self, secret: &str) -> i64 {
        self.post("/sources", json!({"name": "shop", "secret": secret})).expect(201)["id"]
            .as_i64()
            .unwrap()
    }

    /// Posts to a generic source as its sender would.
    pub fn try_receive(&self, source: i64, secret: &str, body: &str) -> Option<Reply> {
        let signature = format!("sha256={}", hmac_hex(secret, body.as_bytes()));
        let sender =
            Self { key: String::new(), ..self.with_header("X-Webhook-Signature", &signature) };
        sender.try_send("POST", &format!("/sources/{source}/receive"), body.as_bytes())
    }

    #[track_caller]
    pub fn receive(&self, source: i64, secret: &str, body: &str) -> Reply {
        self.try_receive(source, secret, body).expect("no reply came")
    }
}

impl Reply {
    /// Asserts the status, and returns the JSON.
    #[track_caller]
    pub fn expect(self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text());
        self.json
    }

    /// Asserts a problem document with this status whose `detail` has these words.
    #[track_caller]
    pub fn expect_problem(self, status: u16, words: &str) -> Value {
        assert_eq!(
            self.header("content-type"),
            Some("application/problem+json"),
            "{}",
            self.text()
        );
        assert!(text(&self.json["detail"]).contains(words), "no {words:?} in {}", self.text());
        self.expect(status)
    }

    /// Asserts a 422 that names the field.
    #[track_caller]
    pub fn expect_invalid(self, field: &str) -> Value {
        assert_eq!(self.json["field"], field, "{} {}", self.status, self.text());
        self.expect_problem(422, field)
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into()
    }
}
