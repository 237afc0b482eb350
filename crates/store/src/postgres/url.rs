//! A `postgres://` URL, taken apart into named parameters as libpq does it.
//!
//! A password with an unescaped character can end up in any part of the URL. So no message quotes
//! a host or a value, and a name is quoted only where it cannot be a piece of the password.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;

/// Each is taken by the code that acts on it, so those that remain are unknown.
#[derive(Default)]
pub(super) struct Parameters {
    /// As bytes, since a password need not be UTF-8.
    values: BTreeMap<String, Vec<u8>>,
    /// Names that may be the rest of a password.
    unquotable: Vec<String>,
}

impl Parameters {
    pub fn parse(url: &str) -> Result<Self, String> {
        let is_ours = |scheme: &str| {
            ["postgres", "postgresql"].iter().any(|ours| scheme.eq_ignore_ascii_case(ours))
        };
        let (_, rest) = (url.trim().split_once("://"))
            .filter(|(scheme, _)| is_ours(scheme))
            .ok_or("it must start with postgres://")?;
        let (credentials, rest) = split_credentials(rest);
        let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
        let (address, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (hosts, database) = address.split_once('/').unwrap_or((address, ""));
        if hosts.contains('@') {
            return Err("write an @ in the user or the password as %40".into());
        }
        let (hosts, ports): (Vec<_>, Vec<_>) =
            hosts.split(',').map(split_port).collect::<Result<_, _>>()?;

        let mut parameters = Self::default();
        parameters.set("user", user);
        parameters.set("password", password);
        parameters.set("dbname", database);
        parameters.set("host", &hosts.join(","));
        if ports.iter().any(|port| !port.is_empty()) {
            parameters.set("port", &ports.join(","));
        }
        parameters.read_query(query)?;
        Ok(parameters)
    }

    fn read_query(&mut self, query: &str) -> Result<(), String> {
        let mut may_be_password = query.contains('@');
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (name, value) = pair.split_once('=').ok_or("a parameter has no =")?;
            let name = percent_decode_str(name).decode_utf8_lossy().trim().to_ascii_lowercase();
            // libpq reads these two as older spellings of sslmode.
            match (name.as_str(), value) {
                ("ssl", "true") | ("requiressl", "1") => self.set("sslmode", "require"),
                ("requiressl", "0") => {}
                _ => self.set(&name, value),
            }
            if may_be_password {
                self.unquotable.push(name.clone());
            }
            may_be_password |= name.ends_with("password");
        }
        Ok(())
    }

    /// The last value counts, and an empty one stands for the default.
    fn set(&mut self, name: &str, encoded: &str) {
        if encoded.is_empty() {
            self.values.remove(name);
        } else {
            self.values.insert(name.into(), percent_decode_str(encoded).collect());
        }
    }

    pub fn take_bytes(&mut self, name: &str) -> Option<Vec<u8>> {
        self.values.remove(name)
    }

    pub fn take(&mut self, name: &str) -> Option<String> {
        self.take_bytes(name).map(|bytes| String::from_utf8_lossy(&bytes).into())
    }

    /// For a value that is one of a few words.
    pub fn take_word(&mut self, name: &str) -> Option<String> {
        self.take(name).map(|word| word.trim().to_ascii_lowercase())
    }

    pub fn take_list(&mut self, name: &str) -> Vec<String> {
        let items = |list: String| list.split(',').map(|item| item.trim().into()).collect();
        self.take(name).map(items).unwrap_or_default()
    }

    pub fn take_number(&mut self, name: &str) -> Result<Option<i32>, String> {
        let number = self.take(name).map(|text| text.trim().parse()).transpose();
        number.map_err(|_| format!("{name} must be a whole number"))
    }

    /// Fails if any has not been taken.
    pub fn finish(self) -> Result<(), String> {
        match self.values.keys().next() {
            None => Ok(()),
            Some(name) if self.unquotable.contains(name) => Err("it has an unknown parameter; \
                 write a /, ? or & in the password as %2F, %3F or %26"
                .into()),
            Some(name) => Err(format!("{name:?} is not one of PostgreSQL's parameters")),
        }
    }
}

/// They end at the first `@`, unless that is in the path or the query. A password may hold a `?` or
/// a `/`, but both in that order cannot be told from a path and a query.
fn split_credentials(text: &str) -> (&str, &str) {
    let are_credentials = |before: &str| match before.split_once('/') {
        Some((start, end)) => start.contains(':') && !end.contains('?'),
        None => true,
    };
    text.split_once('@').filter(|(before, _)| are_credentials(before)).unwrap_or(("", text))
}

fn split_port(host: &str) -> Result<(&str, &str), &'static str> {
    let Some(bracketed) = host.strip_prefix('[') else {
        return Ok(host.split_once(':').unwrap_or((host, "")));
    };
    (bracketed.split_once("]:"))
        .or(bracketed.strip_suffix(']').map(|address| (address, "")))
        .ok_or("an IPv6 address must look like [::1] or [::1]:5432")
}
