//! What the catalogue says of one event type, and checking a change to that.

use std::collections::BTreeMap;

use hookgate_store::EventTypeRecord;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::schema;
use crate::{Caller, Error, Limits, Result, Time, audit::Fields, input::at_most, repeats::Outcome};

const DESCRIPTION_BYTES: usize = 16 << 10;
const MOST_VERSIONS: usize = 32;

/// JSON Schemas by their versions, such as `1`. They are kept as they were written.
pub type Schemas = BTreeMap<String, Box<RawValue>>;

#[derive(Default, Serialize, Deserialize)]
pub struct EventTypeDetails {
    pub description: String,
    pub schemas: Schemas,
    pub example: Option<Box<RawValue>>,
    pub deprecated: bool,
    pub group: Option<String>,
    /// If it has any, only a portal link with one of them sees it.
    pub feature_flags: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct EventType {
    pub name: String,
    pub archived: bool,
    pub details: EventTypeDetails,
    pub created_at: Time,
    pub updated_at: Time,
}

/// In a change, `None` leaves a field as it is, and `Some(None)` resets it.
#[derive(Default)]
pub struct EventTypeInput {
    pub name: Option<String>,
    pub description: Option<Option<String>>,
    /// The latest version alone. Resetting it removes all.
    pub schema: Option<Option<Box<RawValue>>>,
    pub schemas: Option<Option<Schemas>>,
    pub example: Option<Option<Box<RawValue>>>,
    pub deprecated: Option<Option<bool>>,
    pub archived: Option<Option<bool>>,
    pub group: Option<Option<String>>,
    pub feature_flags: Option<Option<Vec<String>>>,
    /// It has come through Svix's API, which has groups, flags and versions, but no example.
    pub is_from_svix: bool,
}

impl EventTypeInput {
    /// Resets what is left out, except for what the caller's API has no field for.
    pub(super) fn replace_all(&mut self) {
        macro_rules! reset {
            ($($field:ident),*) => {{ $(self.$field.get_or_insert_default();)* }};
        }
        reset!(description, deprecated, archived);
        if self.is_from_svix {
            reset!(schemas, group, feature_flags)
        } else {
            reset!(schema, example)
        }
    }
    /// Comes before the transaction, since compiling a schema takes a while.
    pub(super) fn check(&mut self, limits: &Limits) -> Result<()> {
        let versions = self.schemas.iter().flatten().flatten();
        if versions.clone().count() > MOST_VERSIONS {
            let problem = format_args!("may have at most {MOST_VERSIONS} versions");
            return Err(Error::invalid("schemas", problem).with_code("limit_exceeded"));
        }
        let versions =
            versions.map(|(version, it)| (format!("schemas.{}", version.escape_debug()), it));
        for (field, schema) in
            versions.chain(self.schema.iter().flatten().map(|it| ("schema".into(), it)))
        {
            at_most(&field, schema.get(), limits.schema_bytes)?;
            schema::compile(schema).map_err(|problem| Error::invalid(field, problem))?;
        }
        if let Some(Some(example)) = &self.example {
            at_most("example", example.get(), limits.schema_bytes)?;
        }
        if let Some(Some(description)) = &self.description {
            at_most("description", description, DESCRIPTION_BYTES)?;
        }
        if let Some(group) = &mut self.group {
            *group = limits.optional_name("group", group.as_deref())?;
        }
        if let Some(Some(flags)) = &mut self.feature_flags {
            *flags = limits.labels("feature_flags", std::mem::take(flags))?;
        }
        Ok(())
    }
}

impl EventTypeDetails {
    pub(super) fn apply(&mut self, input: EventTypeInput) {
        macro_rules! set {
            ($($field:ident),*) => { $(if let Some(value) = input.$field { self.$field = value.unwrap_or_default(); })* };
        }
        set!(description, schemas, deprecated, feature_flags);
        self.example = input.example.unwrap_or(self.example.take());
        self.group = input.group.unwrap_or(self.group.take());
        match input.schema {
            Some(Some(schema)) => {
                _ = self.schemas.insert(self.latest_version().unwrap_or("1").into(), schema)
            }
            Some(None) => self.schemas.clear(),
            None => {}
        }
    }

    /// That of the latest version.
    pub fn schema(&self) -> Option<&RawValue> {
        self.schemas.get(self.latest_version()?).map(AsRef::as_ref)
    }

    /// Its own example, and then those in its schema.
    pub fn examples(&self) -> Vec<&RawValue> {
        #[derive(Deserialize)]
        struct Annotated<'a> {
            #[serde(borrow)]
            examples: Vec<&'a RawValue>,
        }
        let in_schema =
            self.schema().and_then(|schema| serde_json::from_str::<Annotated>(schema.get()).ok());
        self.example
            .as_deref()
            .into_iter()
            .chain(in_schema.into_iter().flat_map(|it| it.examples))
            .collect()
    }

    fn latest_version(&self) -> Option<&str> {
        self.schemas.keys().map(String::as_str).max_by_key(|version| version.parse::<u64>().ok())
    }
}

impl EventType {
    pub(super) fn fields(record: &EventTypeRecord) -> Fields {
        let details: serde_json::Value =
            serde_json::from_str(&record.details).unwrap_or_else(|_| {
                // A schema may be nested deeper than a `Value` can be.
                serde_json::json!({"details": record.details})
            });
        Fields::of(details).with("archived", record.archived)
    }
    pub(super) fn of(record: EventTypeRecord) -> Result<Self> {
        Ok(Self {
            name: record.name,
            archived: record.archived,
            details: serde_json::from_str(&record.details)?,
            created_at: Time(record.created_at),
            updated_at: Time(record.updated_at),
        })
    }

    pub(super) fn is_visible_to(&self, caller: &Caller) -> bool {
        let flags = &self.details.feature_flags;
        !caller.is_portal()
            || flags.is_empty()
            || flags.iter().any(|it| caller.principal.feature_flags.contains(it))
    }
}

impl Outcome for EventType {
    fn subject(&self) -> (Option<&str>, String) {
        (None, self.name.clone())
    }
}
