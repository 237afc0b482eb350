//! `${NAME}` in a file's values.
//!
//! Variables are filled in after the YAML is parsed. So a value may hold any character, and a
//! comment may mention a variable that is not set.

use std::{collections::BTreeMap, env};

/// Below this, a value could be any word of a message.
const SHORTEST_HIDDEN: usize = 6;

#[derive(Clone, Copy, PartialEq)]
pub enum Syntax {
    Plain,
    /// JavaScript has `${…}` too, so only a name in capitals is a variable.
    Script,
}

impl Syntax {
    /// The variable's name, in what follows a `${`.
    fn name(self, rest: &str) -> Option<&str> {
        let is_allowed = |it: char| {
            it == '_'
                || it.is_ascii_alphanumeric() && (self == Self::Plain || !it.is_ascii_lowercase())
        };
        let (name, _) = rest.split_once('}')?;
        (name.starts_with(|it: char| !it.is_ascii_digit()) && name.chars().all(is_allowed))
            .then_some(name)
    }

    fn is_special(self, rest: &str) -> bool {
        self == Self::Plain || self.name(rest).is_some()
    }

    /// Text that [`Variables::fill_in`] turns back into this one.
    pub fn escape(self, text: &str) -> String {
        let mut parts = text.split("${");
        let first = parts.next().unwrap_or_default().to_owned();
        parts.fold(first, |done, rest| {
            done + if self.is_special(rest) { "$${" } else { "${" } + rest
        })
    }
}

/// Whether a word of it starts as `$NAME` does, which a shell would take for a variable.
pub fn has_bare_variable(text: &str) -> bool {
    let words = text.split(|it: char| !it.is_alphanumeric() && it != '$');
    let mut names = words.filter_map(|word| word.strip_prefix('$'));
    names.any(|name| name.starts_with(|it: char| it.is_ascii_alphabetic()))
}

/// The values that were read, by name.
#[derive(Default)]
pub struct Variables(BTreeMap<String, String>);

impl Variables {
    /// Fails with all that is wrong.
    pub fn fill_in(&mut self, text: &str, syntax: Syntax) -> Result<String, Vec<String>> {
        let (mut filled, mut problems, mut rest) = (String::new(), Vec::new(), text);
        while let Some((before, after)) = rest.split_once("${") {
            rest = after;
            match (before.strip_suffix('$'), syntax.name(after)) {
                _ if !syntax.is_special(after) => filled.extend([before, "${"]),
                (Some(before), _) => filled.extend([before, "${"]),
                (None, None) => problems
                    .push("a variable is written ${NAME}, and a plain ${ is written $${".into()),
                (None, Some(name)) => {
                    rest = &after[name.len() + 1..];
                    match self.read(name) {
                        Ok(value) => filled.extend([before, value]),
                        Err(problem) => problems.push(format!("the variable {name} {problem}")),
                    }
                }
            }
        }
        if problems.is_empty() { Ok(filled + rest) } else { Err(problems) }
    }

    fn read(&mut self, name: &str) -> Result<&str, &'static str> {
        match env::var(name) {
            // What a CI system gives for a secret that it does not have.
            Ok(value) if value.is_empty() => Err("is empty"),
            Ok(value) => Ok(self.0.entry(name.into()).or_insert(value)),
            Err(env::VarError::NotPresent) => Err("is not set"),
            Err(env::VarError::NotUnicode(_)) => Err("is not UTF-8 text"),
        }
    }

    /// Puts the names back in a message that may quote a value, since any of them may be a secret.
    pub fn hide(&self, message: &str) -> String {
        let quoted =
            self.0.iter().filter(|(_, it)| it.len() >= SHORTEST_HIDDEN && message.contains(*it));
        let mut quoted = Vec::from_iter(quoted);
        // One value may be part of another.
        quoted.sort_by_key(|(_, value)| std::cmp::Reverse(value.len()));
        (quoted.into_iter()).fold(message.into(), |message, (name, value)| {
            message.replace(value, &format!("${{{name}}}"))
        })
    }
}
