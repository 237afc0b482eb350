//! Reading a time as languages, databases and shells write one.
//!
//! The spellings differ in where they put the zone, so it is taken out first. What is left has only
//! a few layouts. None of them has the day and the month as numbers before the year, since
//! 01/02/2026 means two different days.

use jiff::{
    Timestamp,
    civil::DateTime,
    fmt::strtime,
    tz::{Offset, TimeZone},
};

const UNREADABLE: &str = "must be a time with a four-digit year and its zone, such as \
    2026-01-02T03:04:05Z (in a URL, write + as %2B)";
const NO_ZONE: &str = "needs its zone or offset, as in 2026-01-02T03:04:05Z, \
    2026-01-02 03:04:05 +01:00 or 2026-01-02 03:04:05 Europe/Berlin";
const AMBIGUOUS_ZONE: &str =
    "has an abbreviation that several zones use: give an offset, or a name such as America/Chicago";

const YEAR_ONE: Timestamp = Timestamp::constant(-62_135_596_800, 0);

const DATES: [&str; 7] =
    ["%Y-%m-%d", "%Y/%m/%d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d-%b-%Y"];
const CLOCKS: [&str; 4] = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f %p", "%I:%M %p"];
const WEEKDAYS: [&str; 7] =
    ["MONDAY", "TUESDAY", "WEDNESDAY", "THURSDAY", "FRIDAY", "SATURDAY", "SUNDAY"];

/// A time that names no zone would be a guess, so it is refused unless the caller gives an
/// `assumed_zone`. A date alone is its midnight in that zone, or else in UTC.
pub fn read_time(text: &str, assumed_zone: Option<TimeZone>) -> Result<Timestamp, &'static str> {
    let text = text.trim();
    let time = text.parse().or_else(|_| Parts::of(text)?.instant(assumed_zone))?;
    (time >= YEAR_ONE).then_some(time).ok_or(UNREADABLE)
}

/// A zone's name, abbreviation or offset.
pub fn read_zone(name: &str) -> Option<TimeZone> {
    let name = name.trim().to_ascii_uppercase();
    zone(&name).or_else(|_| TimeZone::get(&name)).ok()
}

#[derive(Default)]
struct Parts {
    date: Vec<String>,
    clock: Vec<String>,
    zones: Vec<String>,
}

impl Parts {
    fn of(text: &str) -> Result<Self, &'static str> {
        if text.len() > 128 {
            return Err(UNREADABLE);
        }
        // JavaScript ends with the zone's full name in brackets, after its offset.
        let text = text.split('(').next().unwrap_or_default().to_ascii_uppercase();
        let mut parts = Self::default();
        for word in text.split([' ', ',']).filter(|word| !word.is_empty()) {
            match word {
                "AM" | "PM" => parts.clock.push(word.into()),
                _ if word.len() >= 3 && WEEKDAYS.iter().any(|day| day.starts_with(word)) => {}
                _ if parts.clock.is_empty() && word.contains(':') => parts.take_clock(word),
                _ if parts.clock.is_empty() || is_year(word) => parts.date.push(word.into()),
                _ => parts.zones.push(word.into()),
            }
        }
        Ok(parts)
    }

    /// The date and the zone may be joined to it, as in `2026-01-02T03:04:05UTC`.
    fn take_clock(&mut self, word: &str) {
        let joined_date = word.split_once('T').filter(|(date, _)| !date.contains(':'));
        self.date.extend(joined_date.map(|(date, _)| date.into()));
        let rest = joined_date.map_or(word, |(_, rest)| rest);
        let end = rest.find(|c: char| !c.is_ascii_digit() && !":.".contains(c));
        let (clock, zone) = rest.split_at(end.unwrap_or(rest.len()));
        self.clock.push(clock.into());
        self.zones.extend((!zone.is_empty()).then(|| zone.into()));
    }

    fn instant(self, assumed_zone: Option<TimeZone>) -> Result<Timestamp, &'static str> {
        let (date, clock) = (self.date.join(" "), self.clock.join(" "));
        // `%Y` alone would take the 27 of 27-12-26 for a year.
        let has_year = date.split([' ', '-', '/']).any(is_year);
        let date =
            DATES.iter().find_map(|layout| strtime::parse(layout, &date).ok()?.to_date().ok());
        let date = date.filter(|date| has_year && date.year() > 0).ok_or(UNREADABLE)?;
        if clock.is_empty() {
            let zone = assumed_zone.unwrap_or(TimeZone::UTC);
            return zone.to_timestamp(DateTime::from(date)).map_err(|_| UNREADABLE);
        }
        let clock =
            CLOCKS.iter().find_map(|layout| strtime::parse(layout, &clock).ok()?.to_time().ok());
        let zone = match self.zones.as_slice() {
            [] => assumed_zone.ok_or(NO_ZONE)?,
            [name] => zone(name)?,
            // Go writes the offset, and then an abbreviation that adds nothing.
            [first, _] if first.starts_with(['+', '-']) => zone(first)?,
            [first, offset] if ["UTC", "GMT"].contains(&&**first) => zone(offset)?,
            _ => return Err(UNREADABLE),
        };
        zone.to_timestamp(date.to_datetime(clock.ok_or(UNREADABLE)?)).map_err(|_| UNREADABLE)
    }
}

fn is_year(word: &str) -> bool {
    word.len() == 4 && word.bytes().all(|byte| byte.is_ascii_digit())
}

fn zone(name: &str) -> Result<TimeZone, &'static str> {
    let hours = match name {
        "Z" | "UT" | "UTC" | "GMT" | "WET" => 0,
        "CET" | "WEST" => 1,
        "CEST" | "EET" => 2,
        "EEST" => 3,
        "JST" | "KST" => 9,
        "AEST" => 10,
        "AEDT" => 11,
        "EDT" => -4,
        "EST" => -5,
        "MDT" => -6,
        "MST" | "PDT" => -7,
        "PST" => -8,
        "CST" | "CDT" | "IST" | "BST" | "AST" => return Err(AMBIGUOUS_ZONE),
        _ if name.contains('/') => {
            return TimeZone::get(name.trim_matches(['[', ']'])).map_err(|_| UNREADABLE);
        }
        _ => return offset(name.trim_start_matches("UTC").trim_start_matches("GMT")),
    };
    Ok(TimeZone::fixed(Offset::constant(hours)))
}

fn offset(text: &str) -> Result<TimeZone, &'static str> {
    let (sign, digits) = text.split_at_checked(1).ok_or(UNREADABLE)?;
    // People write UTC+1 and UTC+5:30, where the layouts want two digits for the hour.
    let padding =
        if digits.split(':').next().is_some_and(|hour| hour.len() == 1) { "0" } else { "" };
    let text = format!("{sign}{padding}{digits}");
    let offset =
        ["%z", "%:::z"].iter().find_map(|layout| strtime::parse(layout, &text).ok()?.offset());
    offset.map(TimeZone::fixed).ok_or(UNREADABLE)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_time_agree() {
        for text in [
            "2026-03-04T10:00:00Z",
            " 2026-03-04t10:00:00z ",
            "2026-03-04 11:00:00+01",
            "2026-03-04 10:00:00 UTC",
            "2026-03-04T10:00:00utc",
            "2026-03-04 10:00 GMT",
            "2026-03-04 10:00:00 Z",
            "2026-03-04 11:00:00 +0100",
            "2026-03-04 05:00:00.000000 -05:00",
            "2026-03-04 11:00:00.000 +0100 CET",
            "2026-03-04 11:00:00 CET",
            "2026-03-04 15:30:00 UTC+5:30",
            "2026-03-04 11:00:00 GMT +01:00",
            "2026-03-04 11:00:00 europe/berlin",
            "2026-03-04T11:00:00[Europe/Berlin]",
            "2026-03-04T11:00:00+01:00[Europe/Berlin]",
            "2026/03/04 11:00:00+01:00",
            "20260304T100000Z",
            "Wed, 04 Mar 2026 10:00:00 GMT",
            "4 Mar 2026 02:00:00 PST",
            "Wednesday, 04-Mar-2026 10:00:00 UTC",
            "Wed Mar  4 10:00:00 UTC 2026",
            "Wed Mar 4 11:00:00 2026 +0100",
            "Wed Mar 04 2026 11:00:00 GMT+0100 (Central European Standard Time)",
            "March 4, 2026 5:00 AM EST",
        ] {
            let time = read_time(text, None).map(|time| time.to_string());
            assert_eq!(time.as_deref(), Ok("2026-03-04T10:00:00Z"), "{text}");
        }
    }

    #[test]
    fn a_date_is_its_midnight_and_a_time_without_a_zone_takes_the_assumed_one() {
        let read = |text, zone| read_time(text, zone).unwrap().to_string();
        assert_eq!(read("2026-03-04", None), "2026-03-04T00:00:00Z");
        assert_eq!(read("2026-03-04T10:00", Some(TimeZone::UTC)), "2026-03-04T10:00:00Z");
    }

    #[test]
    fn what_could_be_two_times_is_refused() {
        assert_eq!(read_time("2026-01-02T03:04:05", None), Err(NO_ZONE));
        assert_eq!(read_time("2026-01-02 03:04:05 CST", None), Err(AMBIGUOUS_ZONE));
        for text in [
            "01/02/2026",
            "01-02-2026 10:00 UTC",
            "1767323045",
            "",
            "27-12-26",
            "+027-12-26",
            "0000-01-01",
            "2026-02-30 10:00 UTC",
            "2026-01-02 03:04:05 01:00",
            "2026-01-02 03:04:05 é",
            "2026-01-02 03:04:05 Mars/Olympus",
        ] {
            assert_eq!(read_time(text, None), Err(UNREADABLE), "{text}");
        }
    }
}
