//! Reads every row of a data source, past pagination and past Notion's cap of 10,000 for a query.
//!
//! Rows are sorted by creation time, which no edit changes. When a query is capped, the next one
//! starts at the last row's creation time. Rows can come twice; none is missed.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::{
    Id,
    client::{Client, Error},
};

/// How many times a query may restart because its cursor has expired.
const MAX_RESTARTS: usize = 3;

pub(super) struct RowQuery {
    path: String,
    edited_since: Option<String>,
    /// Becomes false if the server rejects the `archive_status` parameter.
    pub includes_archived: bool,
    created_since: Option<String>,
    last_created: Option<String>,
    is_capped: bool,
    cursor: Option<String>,
    cursors: HashSet<String>,
    restarts: usize,
    is_done: bool,
}

impl RowQuery {
    pub fn new(data_source: &Id, edited_since: Option<String>, includes_archived: bool) -> Self {
        Self {
            path: format!("data_sources/{data_source}/query"),
            edited_since,
            includes_archived,
            created_since: None,
            last_created: None,
            is_capped: false,
            cursor: None,
            cursors: HashSet::new(),
            restarts: 0,
            is_done: false,
        }
    }

    fn body(&self) -> Value {
        let bounds =
            [("last_edited_time", &self.edited_since), ("created_time", &self.created_since)];
        let filter = |(key, since): (&str, &Option<String>)| {
            Some(json!({ "timestamp": key, key: { "on_or_after": since.as_ref()? } }))
        };
        let mut body =
            json!({ "sorts": [{ "timestamp": "created_time", "direction": "ascending" }] });
        match bounds.into_iter().filter_map(filter).collect::<Vec<_>>().as_slice() {
            [] => {}
            [filter] => body["filter"] = filter.clone(),
            filters => body["filter"] = json!({ "and": filters }),
        }
        if self.includes_archived {
            body["archive_status"] = "all".into();
        }
        if let Some(cursor) = &self.cursor {
            body["start_cursor"] = cursor.as_str().into();
        }
        body
    }

    fn start_over(&mut self) {
        (self.cursor, self.is_capped) = (None, false);
        self.cursors.clear();
    }

    /// The next rows, or `None` after the last.
    pub fn next_page(&mut self, client: &mut Client<'_>) -> Result<Option<Vec<Value>>, Error> {
        if self.is_done {
            return Ok(None);
        }
        let mut page = loop {
            match client.query(&self.path, self.body()) {
                Err(error) if self.includes_archived && error.is_about("archive_status") => {
                    self.includes_archived = false;
                }
                Err(error) if self.restarts < MAX_RESTARTS && error.is_about("start_cursor") => {
                    self.restarts += 1;
                }
                other => break other?,
            }
            self.start_over();
        };
        let (rows, next) = list(&mut page, &mut self.cursors)?;
        if let Some(created) = rows.iter().rev().find_map(|row| row["created_time"].as_str()) {
            self.last_created = Some(created.to_owned());
        }
        self.is_capped |= page["request_status"]["type"] == "incomplete";

        self.cursor = next;
        if self.cursor.is_none() && self.is_capped {
            if self.last_created == self.created_since {
                return Err(Error::Malformed("is capped at rows that were all created in one minute, so the rest cannot be read".into()));
            }
            self.created_since.clone_from(&self.last_created);
            self.restarts = 0;
            self.start_over();
        } else {
            self.is_done = self.cursor.is_none();
        }
        Ok(Some(rows))
    }
}

/// The results of one page of a list, and the next page's cursor. Fails if that cursor is already
/// in `seen`, since the list would never end.
pub(super) fn list(
    page: &mut Value,
    seen: &mut HashSet<String>,
) -> Result<(Vec<Value>, Option<String>), Error> {
    // Treating a malformed response as an empty list would empty the mirror.
    let Some(Value::Array(results)) = page.get_mut("results").map(Value::take) else {
        return Err(Error::Malformed("is not a list".into()));
    };
    match page["next_cursor"].as_str() {
        Some(cursor) if !seen.insert(cursor.to_owned()) => {
            Err(Error::Malformed("repeats a cursor, and would never end".into()))
        }
        None if page["has_more"] == true => {
            Err(Error::Malformed("has more rows but no cursor".into()))
        }
        cursor => Ok((results, cursor.map(str::to_owned))),
    }
}
