//! All that the commands print.
//!
//! Payloads, names and receivers' replies are other people's text. Everything passes through here,
//! where the characters that would steer a terminal are written as escapes.

use std::{
    fmt::{Display, Write as _},
    io::{self, ErrorKind, Write},
};

use comfy_table::{Table, presets::NOTHING};
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;

use super::record::Record;

/// A heading, and the path of its field.
pub type Column = (&'static str, &'static str);

/// Wide enough for any id or time. `get` shows a longer value whole.
const CELL_CHARACTERS: usize = 72;

#[derive(Clone, Copy, PartialEq)]
pub enum Output {
    Text,
    Json,
}

impl Output {
    pub fn record(self, record: &Record) {
        if self == Self::Json {
            return json(record);
        }
        let lines = record.lines();
        let width = lines.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
        for (name, text) in lines {
            say(format_args!("{name:width$}  {text}"));
        }
    }

    /// An object, with the list in its `field` as a table below it.
    pub fn record_with_table(self, mut record: Record, field: &str, columns: &[Column]) {
        let rows = if self == Self::Text { record.take_list(field) } else { Vec::new() };
        self.record(&record);
        if !rows.is_empty() {
            say("");
            self.table(columns, &rows);
        }
    }

    pub fn table(self, columns: &[Column], rows: &[Record]) {
        if self == Self::Json {
            return rows.iter().for_each(json);
        }
        TableInParts::new(columns).print(rows);
    }

    /// One thing that happened, as an object for a script or a sentence for a person.
    pub fn line(self, object: &impl Serialize, sentence: impl Display) {
        match self {
            Self::Json => json(object),
            Self::Text => say(sentence),
        }
    }
}

/// A table that is printed as its rows arrive. A column widens when a later part needs it to.
pub struct TableInParts<'a> {
    columns: &'a [Column],
    /// Empty until the first part.
    widths: Vec<u16>,
}

impl<'a> TableInParts<'a> {
    const GAP: u16 = 2;

    pub fn new(columns: &'a [Column]) -> Self {
        Self { columns, widths: Vec::new() }
    }

    pub fn print(&mut self, rows: &[Record]) {
        let mut table = Table::new();
        table.load_style(NOTHING);
        if self.widths.is_empty() {
            table.set_header(self.columns.iter().map(|(heading, _)| heading));
            self.widths = vec![0; self.columns.len()];
        }
        for row in rows {
            table.add_row(
                self.columns.iter().map(|(_, path)| shortened(&printable(&row.text(path)))),
            );
        }
        let needed = table.column_max_content_widths();
        for ((column, width), needed) in table.column_iter_mut().zip(&mut self.widths).zip(needed) {
            *width = needed.max(*width);
            column.set_padding((0, *width - needed + Self::GAP));
        }
        write((table.trim_fmt() + "\n").as_bytes());
    }
}

/// One line of the result.
pub fn say(line: impl Display) {
    write((printable(&line.to_string()) + "\n").as_bytes());
}

/// One line that is no part of the result.
pub fn remark(line: impl Display) {
    let _ = writeln!(io::stderr(), "{}", printable(&line.to_string()));
}

/// Bytes for a file or a pipe, as they are. A terminal gets them as harmless text.
pub fn raw(bytes: &[u8]) {
    if io::IsTerminal::is_terminal(&io::stdout()) {
        String::from_utf8_lossy(bytes).lines().for_each(say);
    } else {
        write(bytes);
    }
}

/// Ends the program when the output is gone, quietly if it went to a command like `head`.
pub fn write(bytes: &[u8]) {
    let mut out = io::stdout().lock();
    if let Err(error) = out.write_all(bytes).and_then(|()| out.flush()) {
        if error.kind() != ErrorKind::BrokenPipe {
            remark(format_args!("error: cannot write the output: {error}"));
        }
        crate::process::exit(1);
    }
}

fn json(object: &impl Serialize) {
    // Outside a string these three are spacing, and inside one JSON has already escaped them.
    say(serde_json::to_string(object).unwrap_or_default().replace(['\n', '\r', '\t'], " "));
}

/// Escapes control characters, and those that reorder text, in the way that JSON does.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\n' => safe.push_str("\\n"),
            '\r' => safe.push_str("\\r"),
            '\t' => safe.push_str("\\t"),
            '\0'..='\x1f'
            | '\x7f'..='\u{9f}'
            | '\u{2028}'..='\u{202e}'
            | '\u{2066}'..='\u{2069}' => {
                let _ = write!(safe, "\\u{:04x}", u32::from(character));
            }
            _ => safe.push(character),
        }
    }
    safe
}

pub fn shortened(text: &str) -> String {
    match text.char_indices().nth(CELL_CHARACTERS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// Such as "1 delivery" or "2 deliveries".
pub fn counted(count: impl Display, one: &str, many: &str) -> String {
    let count = count.to_string();
    format!("{count} {}", if count == "1" { one } else { many })
}

/// The local time of day, which starts each line of a command that keeps running.
pub fn clock() -> impl Display {
    jiff::ZonedDateTime::now().strftime("%H:%M:%S").to_string()
}

/// Drawn on standard error if that is a terminal, and cleared when dropped.
pub fn progress_bar(length: Option<u64>) -> ProgressBar {
    let (bar, template) = match length {
        Some(length) => (ProgressBar::new(length), "{bar:40} {percent:>3}%  {msg}  {eta} left"),
        None => (ProgressBar::no_length(), "{spinner} {msg}"),
    };
    bar.with_style(ProgressStyle::with_template(template).expect("the template is valid"))
}

impl Record {
    /// How a published message does not fit the catalogue.
    pub fn warnings(&self) -> Vec<String> {
        self.get("warnings").unwrap_or_default()
    }

    /// How many deliveries it lists, in words.
    pub fn deliveries(&self) -> String {
        let deliveries: Vec<Self> = self.get("deliveries").unwrap_or_default();
        counted(deliveries.len(), "delivery", "deliveries")
    }
}
