//! An endpoint's headers, of which neither end reveals those that look like credentials.

use std::collections::BTreeMap;

use hookgate_gateway::HIDDEN;

use crate::cli::record::Record;

#[derive(Default)]
pub struct Headers {
    shown: BTreeMap<String, String>,
    hidden: Vec<String>,
}

/// What the gateway should have.
pub struct Merged {
    pub headers: BTreeMap<String, String>,
    /// Those whose values neither end can give.
    pub missing: Vec<String>,
    /// As far as the gateway's values can be seen.
    pub differs: bool,
}

impl Headers {
    pub fn of(reply: &Record) -> Self {
        Self {
            shown: reply.get("headers").unwrap_or_default(),
            hidden: reply.get("sensitive").unwrap_or_default(),
        }
    }

    /// Svix's values win. A value that the gateway hides may have been set by hand, so it stays
    /// unless Svix shows one in its place.
    pub fn merged_into(self, stored: &Self) -> Merged {
        let mut headers = self.shown;
        let kept = stored.hidden.iter().filter(|name| !has(headers.keys(), name));
        headers.extend(Vec::from_iter(kept.map(|name| (name.clone(), HIDDEN.into()))));
        let mut missing = self.hidden;
        // Svix may hide one that the gateway shows.
        let known = stored.shown.iter().filter(|(name, _)| has(&missing, name));
        headers.extend(known.map(|(name, value)| (name.clone(), value.clone())));
        missing.retain(|name| !has(headers.keys(), name));
        missing.sort();
        let comparable = headers.iter().filter(|(name, _)| !has(&stored.hidden, name));
        let differs = !comparable.eq(&stored.shown);
        Merged { headers, missing, differs }
    }
}

impl Merged {
    /// For `endpoints update`. That replaces all headers, so the others are named too.
    pub fn flags_to_complete(&self) -> String {
        let missing = self.missing.iter().map(|name| format!(" -H '{name}: VALUE'"));
        missing.chain(self.headers.keys().map(|name| format!(" -H '{name}: {HIDDEN}'"))).collect()
    }
}

fn has<'a>(names: impl IntoIterator<Item = &'a String>, name: &str) -> bool {
    names.into_iter().any(|other| other.eq_ignore_ascii_case(name))
}
