//! Svix's lists, which can be walked in both directions.
//!
//! An iterator is a cursor of Hookgate's own lists. With a minus before it, the page is read in the
//! opposite order, and then turned round.

use hookgate_gateway::{List, Order, PageQuery, Result};
use serde::Serialize;

use super::requests::{Params, in_query};
use crate::api::{json_reply::JsonReply, replies::Reply};

const USUAL_LIMIT: usize = 50;
const HIGHEST_LIMIT: usize = 250;

pub struct Paging {
    pub page: PageQuery,
    goes_back: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ListOut<T> {
    data: Vec<T>,
    iterator: Option<String>,
    prev_iterator: Option<String>,
    done: bool,
}

impl Paging {
    pub fn new(params: &Params, usual_order: Order) -> Result<Self> {
        let limit = params.get("limit")?.unwrap_or(USUAL_LIMIT);
        if !(1..=HIGHEST_LIMIT).contains(&limit) {
            return Err(in_query("limit", format_args!("must be from 1 to {HIGHEST_LIMIT}")));
        }
        let descends = match params.text("order").map(|order| order.to_ascii_lowercase()).as_deref()
        {
            None => usual_order == Order::Descending,
            Some("ascending") => false,
            Some("descending") => true,
            Some(_) => return Err(in_query("order", "must be ascending or descending")),
        };
        let iterator = params.text("iterator");
        let backwards = iterator.as_deref().and_then(|it| it.strip_prefix('-')).map(String::from);
        let goes_back = backwards.is_some();
        let page = PageQuery {
            limit: Some(limit),
            cursor: backwards.or(iterator),
            order: Some(if descends == goes_back { Order::Ascending } else { Order::Descending }),
            since: params.get("after")?,
            until: params.get("before")?,
        };
        Ok(Self { page, goes_back })
    }

    /// `show` gives each item's cursor, and how it looks.
    pub fn reply<I, T>(
        self,
        list: List<I>,
        show: impl FnMut(I) -> (String, T),
    ) -> Reply<ListOut<T>> {
        let (cursors, mut data): (Vec<_>, Vec<_>) = list.items.into_iter().map(show).unzip();
        let done = list.next_cursor.is_none();
        let mut ends = [cursors.first().cloned(), list.next_cursor.or(cursors.last().cloned())]
            .map(|end| end.or(self.page.cursor.clone()));
        if self.goes_back {
            data.reverse();
            ends.reverse();
        }
        let [start, iterator] = ends;
        Ok(JsonReply(ListOut {
            data,
            iterator,
            prev_iterator: start.map(|it| format!("-{it}")),
            done,
        }))
    }
}
