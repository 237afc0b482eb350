//! Values as people type them on a command line.

use std::{
    fmt::{self, Display, Formatter},
    fs::File,
    io::{self, BufRead, BufReader, IsTerminal, Read},
    path::Path,
    str::FromStr,
    sync::atomic::{AtomicBool, Ordering},
};

use anyhow::{Context, Result, bail, ensure};
use jiff::{Span, Timestamp, tz::TimeZone};
use serde::{Serialize, de::DeserializeOwned};
use url::Url;

/// People try a source's name where its number belongs.
#[derive(Clone, Copy, Serialize)]
pub struct SourceId(i64);

impl FromStr for SourceId {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let id = text.trim().parse().map(Self);
        id.map_err(|_| "expected a source's number, which `hookgate sources list` shows")
    }
}

impl Display for SourceId {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// An HTTP or HTTPS URL. The scheme is required, so that a key never goes unencrypted by a guess.
pub fn url(text: &str) -> Result<Url> {
    let url = Url::parse(text.trim()).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
    let url = url.context("expected a URL that starts with http:// or https://")?;
    ensure!(
        url.username().is_empty() && url.password().is_none(),
        "credentials cannot go in this URL"
    );
    Ok(url)
}

/// A time as the API reads one, in UTC if it names no zone; or how long ago.
pub fn past_time(text: &str) -> Result<Timestamp> {
    if let Ok(age) = text.trim().to_lowercase().parse::<Span>() {
        let now = Timestamp::now().to_zoned_datetime(TimeZone::UTC);
        return Ok(now.checked_sub(age.abs())?.timestamp());
    }
    hookgate_gateway::read_time(text, Some(TimeZone::UTC))
        .map_err(|problem| anyhow::anyhow!("it {problem}; or give an age such as 90m or 2d"))
}

/// A time as the API reads one, in UTC if it names no zone; or how long from now.
pub fn future_time(text: &str) -> Result<Timestamp> {
    if let Ok(span) = text.trim().to_lowercase().parse::<Span>() {
        return Ok(Timestamp::now()
            .to_zoned_datetime(TimeZone::UTC)
            .checked_add(span)?
            .timestamp());
    }
    hookgate_gateway::read_time(text, Some(TimeZone::UTC))
        .map_err(|problem| anyhow::anyhow!("it {problem}; or give a duration such as 90d"))
}

/// The argument itself, or after `@` the content of that file; `@-` is standard input.
pub fn bytes(argument: &str) -> Result<Vec<u8>> {
    argument.strip_prefix('@').map_or_else(|| Ok(argument.into()), file)
}

/// `-` is standard input.
pub fn file(path: &str) -> Result<Vec<u8>> {
    static INPUT_IS_SPENT: AtomicBool = AtomicBool::new(false);
    let mut bytes = Vec::new();
    let read = match path {
        "-" if INPUT_IS_SPENT.swap(true, Ordering::Relaxed) => {
            bail!("only one flag can read standard input")
        }
        "-" => io::stdin().read_to_end(&mut bytes),
        _ => File::open(path).and_then(|mut file| file.read_to_end(&mut bytes)),
    };
    // Flattened, because the argument parser shows only an error's outermost text.
    read.map(|_| bytes).map_err(|error| anyhow::anyhow!("cannot read {path}: {error}"))
}

pub fn text_file(path: &str) -> Result<String> {
    Ok(text(&file(path)?)?.into())
}

/// JavaScript, given as for [`bytes`].
pub fn script(argument: &str) -> Result<String> {
    let is_file_name = !argument.starts_with('@') && !argument.contains(['(', '=']);
    ensure!(!is_file_name, "expected JavaScript: to read a file, put @ before its name");
    Ok(text(&bytes(argument)?)?.into())
}

/// The secret in a file, without the line's end. Spaces are part of a secret.
pub fn secret_file(path: &str) -> Result<String> {
    let secret = text(&file(path)?)?.trim_end_matches(['\r', '\n']).to_owned();
    ensure!(!secret.trim().is_empty(), "it holds no secret");
    Ok(secret)
}

/// `KEY=VALUE`.
pub fn pair(text: &str) -> Result<(String, String)> {
    let (key, value) = text.split_once('=').context("expected KEY=VALUE")?;
    Ok((key.trim().into(), value.into()))
}

/// A number of seconds, or a duration such as `90m`.
pub fn seconds(text: &str) -> Result<u64> {
    let duration = || humantime::parse_duration(&text.trim().to_lowercase()).ok();
    let seconds = text.trim().parse().ok().or_else(|| Some(duration()?.as_secs()));
    seconds.context("expected seconds, or a duration such as 90m or 2d")
}

/// JSON, given as for [`bytes`].
pub fn json<T: DeserializeOwned>(argument: &str) -> Result<T> {
    match serde_json::from_str(json_text(&bytes(argument)?)?) {
        Ok(value) => Ok(value),
        Err(error) => bail!("not valid JSON: {error}"),
    }
}

/// Without the byte-order mark and the spacing that editors leave around it.
pub fn json_text(bytes: &[u8]) -> Result<&str> {
    Ok(text(bytes)?.trim())
}

fn text(bytes: &[u8]) -> Result<&str> {
    let text = str::from_utf8(bytes).ok().context("not UTF-8 text: save it as UTF-8")?;
    Ok(text.trim_start_matches('\u{feff}'))
}

/// A file to read as UTF-8, past its byte-order mark, and its length.
pub fn open_text(path: &Path) -> Result<(BufReader<File>, u64)> {
    let open = || {
        let mut file = BufReader::new(File::open(path)?);
        if file.fill_buf()?.starts_with("\u{feff}".as_bytes()) {
            file.consume('\u{feff}'.len_utf8());
        }
        let length = file.get_ref().metadata()?.len();
        io::Result::Ok((file, length))
    };
    open().with_context(|| format!("cannot read {}", path.display()))
}

/// Asks before something that cannot be undone, unless `--yes` has answered.
pub fn confirm(yes: bool, consequence: &str) -> Result<()> {
    if yes {
        return Ok(());
    }
    ensure!(io::stdin().is_terminal(), "this {consequence}: pass --yes to go ahead");
    ensure!(ask(format_args!("This {consequence}. Go ahead?"))?, "nothing was changed");
    Ok(())
}

pub fn ask(question: impl Display) -> Result<bool> {
    super::output::remark(format_args!("{question} [y/N]"));
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}
