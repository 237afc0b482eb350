//! Reads a configuration file, and finds the mistakes that only the whole file shows.

use std::collections::HashMap;

use anyhow::{Result, anyhow, bail, ensure};

use super::{
    node::{Node, Value},
    values::Reader,
    variables::Variables,
};
use crate::cli::{input, output};

const SHOWN_MISTAKES: usize = 50;

pub struct File {
    name: String,
    /// `None` if the file says nothing of them, which is not the same as wanting none.
    pub event_types: Option<Vec<Node>>,
    pub tenants: Vec<Node>,
    variables: Variables,
}

impl File {
    pub fn read(path: &str) -> Result<Self> {
        let name = if path == "-" { "standard input" } else { path }.to_owned();
        let bytes = input::file(path)?;
        // It follows a byte-order mark, since PowerShell's `>` writes UTF-16.
        let (text, _, is_broken) = encoding_rs::UTF_8.decode(&bytes);
        ensure!(!is_broken && !text.contains('\0'), "{name} is not UTF-8 text: save it as UTF-8");

        let mut file =
            Self { name, event_types: None, tenants: Vec::new(), variables: Variables::default() };
        let mut reader =
            Reader { file: &text, variables: Variables::default(), mistakes: Vec::new() };
        for document in parse(&text).map_err(|error| anyhow!("{}: {error}", file.name))? {
            file.add(document, &mut reader);
        }
        if reader.mistakes.is_empty() {
            reader.mistakes = file.repeats();
        }
        file.variables = reader.variables;
        file.check(reader.mistakes)?;
        let is_empty = file.event_types.is_none() && file.tenants.is_empty();
        ensure!(!is_empty, "{} has no event_types and no tenants", file.name);
        Ok(file)
    }

    /// Fails if there are any, and names each with its line.
    pub fn check(&self, mut mistakes: Vec<(u64, String)>) -> Result<()> {
        if mistakes.is_empty() {
            return Ok(());
        }
        mistakes.sort_by_key(|(line, _)| *line);
        for mistake in mistakes.iter().take(SHOWN_MISTAKES) {
            output::remark(self.describe(mistake));
        }
        let count = output::counted(mistakes.len(), "mistake", "mistakes");
        bail!("found {count} in {}, so nothing was changed", self.name)
    }

    pub fn describe(&self, (line, problem): &(u64, String)) -> String {
        format!("{}, line {line}: {}", self.name, self.variables.hide(problem))
    }

    fn add(&mut self, document: Node, reader: &mut Reader) {
        let Value::Map(fields) = document.value else {
            return reader
                .mistakes
                .push((document.line, "expected `event_types:` or `tenants:`".into()));
        };
        // As in a Compose file, an `x-` field is a place for anchors.
        for (name, node) in fields.into_iter().filter(|(name, _)| !name.starts_with("x-")) {
            let mut mistake =
                |problem| reader.mistakes.push((node.line, format!("{name}: {problem}")));
            let (all, items) = match (name.as_str(), node.value) {
                ("event_types" | "tenants", Value::Null) => continue,
                ("event_types", Value::List(items)) => {
                    (self.event_types.get_or_insert_default(), items)
                }
                ("tenants", Value::List(items)) => (&mut self.tenants, items),
                ("event_types" | "tenants", _) => {
                    mistake("expected a list, in which each item starts with a dash");
                    continue;
                }
                _ => {
                    mistake("is unknown: expected event_types or tenants");
                    continue;
                }
            };
            for mut item in items {
                reader.settle(&mut item, &format!("{name}[{}]", all.len()));
                all.push(item);
            }
        }
    }

    /// The gateway sees only a part of the file at a time, so it would miss these.
    fn repeats(&self) -> Vec<(u64, String)> {
        let event_types = self.event_types.as_deref().unwrap_or_default();
        let mut found = repeats("event_types", event_types, "name");
        found.extend(
            ["id", "uid"].into_iter().flat_map(|key| repeats("tenants", &self.tenants, key)),
        );
        for (index, tenant) in self.tenants.iter().enumerate() {
            for (list, key) in [("sources", "slug"), ("endpoints", "id")] {
                found.extend(repeats(&format!("tenants[{index}].{list}"), tenant.items(list), key));
            }
        }
        found
    }
}

fn repeats(path: &str, items: &[Node], key: &str) -> Vec<(u64, String)> {
    let mut lines = HashMap::new();
    let repeat = |(index, item): (usize, &Node)| {
        let (name, line) = (item.text(key)?.trim(), item.field(key)?.line);
        let earlier = lines.insert(name.to_owned(), line)?;
        Some((line, format!("{path}[{index}].{key}: {name} is already on line {earlier}")))
    };
    items.iter().enumerate().filter_map(repeat).collect()
}

/// Several documents count as one, so that files can be joined with `---` between them.
fn parse(text: &str) -> Result<Vec<Node>, String> {
    let options = serde_saphyr::options! {
        // A snippet could show a secret.
        with_snippet: false,
        // The file is the user's own, and may share one anchor among thousands of endpoints.
        budget: None,
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        // Otherwise `!vault name` would quietly become the secret `name`.
        reject_unsupported_tags: true,
    };
    serde_saphyr::from_str_multiple_with_options(text, options)
        .map_err(|error| explain(&error, text))
}

fn explain(error: &serde_saphyr::Error, text: &str) -> String {
    let number = error.location().map_or(0, |at| at.line() as usize);
    // The parser would quote the tag, which may be a password that starts with `!`.
    if matches!(error, serde_saphyr::Error::UnsupportedTag { .. }) {
        return format!(
            "tags are not supported at line {number}: put a value that starts with ! in quotes"
        );
    }
    let line = text.lines().nth(number.saturating_sub(1)).unwrap_or_default();
    // The parser may notice it only some lines later.
    let odd_space = text.lines().take(number).position(|it| {
        it.contains(":\u{a0}") || it.trim_start_matches([' ', '-']).starts_with('\u{a0}')
    });
    let advice = match odd_space {
        Some(index) => {
            format!("; line {} has a no-break space where YAML needs a plain one", index + 1)
        }
        None if line.contains(" ${") || line.contains("[${") => {
            "; inside { } or [ ], put \"${NAME}\" in quotes".into()
        }
        None => String::new(),
    };
    error.render_with_formatter(&serde_saphyr::UserMessageFormatter) + &advice
}
