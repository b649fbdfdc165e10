//! An imitation of Notion's API: databases, queries with their cap, pages and long properties.

use std::{collections::BTreeMap, fmt::Write};

use jiff::Timestamp;
use serde_json::{Map, Value, json};

use super::server::{Reply, Request};

pub const TOKEN: &str = "ntn_made_up_for_these_tests_0123456789";

/// The numbers of the databases. Each has one data source, at [`source_of`].
pub const DECISIONS: u32 = 0xd000_0000;
pub const ACTIVITY: u32 = 0xa000_0000;
pub const KNOWLEDGE: u32 = 0xb000_0000;

const LONG_AGO: i64 = 1_700_000_040;
const MAX_REFERENCES: usize = 25;

pub fn id(number: u32) -> String {
    format!("00000000-0000-4000-8000-{number:012x}")
}

pub const fn source_of(database: u32) -> u32 {
    database + 1
}

pub fn property(kind: &str, payload: impl Into<Value>) -> Value {
    json!({ "type": kind, kind: payload.into() })
}

pub fn text(text: &str) -> Value {
    property("rich_text", json!([{ "type": "text", "plain_text": text, "href": null }]))
}

pub fn select(name: &str) -> Value {
    property("select", json!({ "name": name }))
}

pub fn relation(pages: impl IntoIterator<Item = u32>) -> Value {
    property("relation", pages.into_iter().map(|page| json!({ "id": id(page) })).collect::<Value>())
}

#[derive(Clone, Copy, PartialEq)]
pub enum State {
    Live,
    Archived,
    Trashed,
    /// Trashed so lately that queries still list it.
    JustTrashed,
    /// Queries give only its id.
    Partial,
}

pub struct Page {
    pub source: u32,
    pub state: State,
    pub created: i64,
    pub edited: i64,
    pub body: &'static str,
    values: Map<String, Value>,
}

impl Page {
    pub fn set(&mut self, name: &str, value: Value) -> &mut Self {
        self.values.insert(name.to_owned(), value);
        self
    }

    /// Marks it as edited now.
    pub fn touch(&mut self) {
        self.edited = Timestamp::now().as_second();
    }
}

pub struct Workspace {
    /// The names and numbers of each database's data sources.
    pub databases: BTreeMap<u32, Vec<(&'static str, u32)>>,
    pub pages: BTreeMap<u32, Page>,
    /// The present name of each property that has been renamed.
    pub renamed: BTreeMap<&'static str, &'static str>,
    /// The most rows in one reply, and in one query.
    pub page_size: usize,
    pub cap: usize,
    pub knows_archive_status: bool,
    /// How many seconds its clock is behind this machine's.
    pub clock_lag: i64,
}

impl Workspace {
    pub fn new() -> Self {
        let databases = [DECISIONS, ACTIVITY, KNOWLEDGE].map(|n| (n, vec![("Main", source_of(n))]));
        Self {
            databases: databases.into(),
            pages: BTreeMap::new(),
            renamed: BTreeMap::new(),
            page_size: 100,
            cap: 10_000,
            knows_archive_status: true,
            clock_lag: 0,
        }
    }

    /// Adds a row that was last edited long ago, a minute after the row numbered before it.
    pub fn add(&mut self, database: u32, number: u32, title: &str) -> &mut Page {
        let created = LONG_AGO + i64::from(number) * 60;
        let (source, values) = (source_of(database), Map::new());
        let page = Page { source, state: State::Live, created, edited: created, body: "", values };
        let title = property("title", text(title)["rich_text"].clone());
        self.pages.entry(number).or_insert(page).set("Name", title)
    }

    /// Adds an Active decision.
    pub fn decide(&mut self, number: u32, title: &str) -> &mut Page {
        self.add(DECISIONS, number, title)
            .set("Status", select("Active"))
            .set("Date", property("date", json!({ "start": "2024-03-01" })))
    }

    pub fn page(&mut self, number: u32) -> &mut Page {
        self.pages.get_mut(&number).unwrap()
    }

    /// Deletes a property from every row, which edits none of them.
    pub fn delete_property(&mut self, name: &str) {
        for page in self.pages.values_mut() {
            page.values.remove(name);
        }
    }

    pub fn answer(&self, request: &Request) -> Reply {
        let header = |name: &str| request.headers.get(name).map(String::as_str);
        if header("authorization") != Some(&format!("Bearer {TOKEN}")) {
            return Reply::error(401, "API token is invalid.");
        }
        if header("notion-version") != Some("2026-03-11") {
            return Reply::error(400, "Notion-Version header failed validation.");
        }
        let (path, query) = request.target.split_once('?').unwrap_or((&request.target, ""));
        let parts: Vec<_> = path.split('/').collect();
        let ["", "v1", kind, wanted, rest @ ..] = parts.as_slice() else {
            return Reply::error(400, "Invalid request URL.");
        };
        let number = u32::from_str_radix(&wanted[wanted.len() - 8..], 16).unwrap();
        let is_source = self.databases.values().flatten().any(|source| source.1 == number);
        let is_page = self.pages.contains_key(&number);
        let found = match (request.method.as_str(), *kind, rest) {
            ("GET", "databases", []) if is_page => Err("This is a page, not a database."),
            ("GET", "databases", []) if self.databases.contains_key(&number) => {
                let sources = self.databases[&number].iter();
                let sources = sources.map(|&(name, n)| json!({ "id": id(n), "name": name }));
                Ok(json!({ "object": "database", "data_sources": sources.collect::<Value>() }))
            }
            ("GET", "data_sources", []) if is_source => {
                Ok(json!({ "object": "data_source", "properties": self.schema(number) }))
            }
            ("POST", "data_sources", ["query"]) if is_source => self.query(number, &request.body),
            ("GET", "pages", []) if is_page => Ok(self.render(number)),
            ("GET", "pages", ["markdown"]) if is_page => {
                Ok(json!({ "object": "page_markdown", "markdown": self.pages[&number].body }))
            }
            ("GET", "pages", ["properties", wanted]) if is_page => {
                self.items(number, wanted, query)
            }
            _ => return Reply::error(404, "Could not find it. Make sure that it is shared."),
        };
        let now = time(Timestamp::now().as_second() - self.clock_lag);
        found
            .map_or_else(|message| Reply::error(400, message), |body| Reply::json(&body))
            .header("Date", &http_date(now))
    }

    /// The properties of a data source: those that any of its rows sets, all empty.
    fn schema(&self, source: u32) -> Map<String, Value> {
        let pages = self.pages.values().filter(|page| page.source == source);
        let empty = |(name, value): (&String, &Value)| {
            self.named(name, property(value["type"].as_str().unwrap(), Value::Null))
        };
        pages.flat_map(|page| &page.values).map(empty).collect()
    }

    fn named(&self, name: &str, mut value: Value) -> (String, Value) {
        value["id"] = property_id(name).into();
        (self.renamed.get(name).copied().unwrap_or(name).to_owned(), value)
    }

    fn render(&self, number: u32) -> Value {
        let page = &self.pages[&number];
        let mut properties = self.schema(page.source);
        for (name, value) in &page.values {
            let (name, mut value) = self.named(name, value.clone());
            let kind = value["type"].as_str().unwrap().to_owned();
            if let Some(references) = value[&kind].as_array_mut() {
                let has_more = references.len() > MAX_REFERENCES;
                references.truncate(MAX_REFERENCES);
                if kind == "relation" {
                    value["has_more"] = has_more.into();
                }
            }
            properties.insert(name, value);
        }
        json!({
            "object": "page",
            "id": id(number),
            "created_time": minute(page.created),
            "last_edited_time": minute(page.edited),
            "in_trash": matches!(page.state, State::Trashed | State::JustTrashed),
            "is_archived": page.state == State::Archived,
            "url": format!("https://app.notion.com/p/{}", id(number).replace('-', "")),
            "properties": properties,
        })
    }

    fn query(&self, source: u32, body: &Value) -> Result<Value, &'static str> {
        if body.get("archive_status").is_some() && !self.knows_archive_status {
            return Err("body.archive_status should be not present.");
        }
        let size = body["page_size"].as_u64().map_or(100, |size| usize::try_from(size).unwrap());
        if !(1..=100).contains(&size) || body.get("in_trash").or(body.get("archived")).is_some() {
            return Err("body failed validation.");
        }
        let is_listed = |page: &Page| match page.state {
            State::Trashed => false,
            State::Archived => body["archive_status"] == "all",
            _ => true,
        };
        let mut rows: Vec<_> = self.pages.iter().collect();
        rows.retain(|(_, page)| {
            page.source == source && is_listed(page) && passes(page, &body["filter"])
        });
        rows.sort_by_key(|(_, page)| page.created);
        if body["sorts"] != json!([{ "timestamp": "created_time", "direction": "ascending" }]) {
            rows.reverse();
        }
        let is_capped = rows.len() > self.cap;
        rows.truncate(self.cap);

        let cursor = body["start_cursor"].as_str();
        let mut list = list(&rows, cursor, size.min(self.page_size), |&(&number, page)| {
            if page.state == State::Partial {
                return json!({ "object": "page", "id": id(number) });
            }
            self.render(number)
        });
        if is_capped && list["has_more"] == false {
            list["request_status"] =
                json!({ "type": "incomplete", "incomplete_reason": "query_result_limit_reached" });
        }
        Ok(list)
    }

    fn items(&self, page: u32, wanted: &str, query: &str) -> Result<Value, &'static str> {
        let mut values = self.pages[&page].values.iter();
        let (_, value) =
            values.find(|(name, _)| property_id(name) == wanted).ok_or("No such property.")?;
        let kind = value["type"].as_str().unwrap();
        let query: BTreeMap<_, _> = form_urlencoded::parse(query.as_bytes()).collect();
        let cursor = query.get("start_cursor").map(AsRef::as_ref);
        let item = |item: &Value| property(kind, item.clone());
        Ok(list(value[kind].as_array().unwrap(), cursor, 100, item))
    }
}

/// An id that is already percent-encoded, as Notion's are.
fn property_id(name: &str) -> String {
    name.bytes().fold("%3F".to_owned(), |mut id, byte| {
        write!(id, "{byte:x}").unwrap();
        id
    })
}

fn time(seconds: i64) -> Timestamp {
    Timestamp::from_second(seconds).unwrap()
}

fn minute(seconds: i64) -> String {
    time(seconds).strftime("%Y-%m-%dT%H:%M:00.000Z").to_string()
}

pub fn http_date(time: Timestamp) -> String {
    time.strftime("%a, %d %b %Y %H:%M:%S GMT").to_string()
}

fn passes(page: &Page, filter: &Value) -> bool {
    if let Some(all) = filter["and"].as_array() {
        return all.iter().all(|filter| passes(page, filter));
    }
    let Some(key) = filter["timestamp"].as_str() else { return true };
    let seconds = if key == "created_time" { page.created } else { page.edited };
    time(seconds / 60 * 60) >= filter[key]["on_or_after"].as_str().unwrap().parse().unwrap()
}

fn list<T>(all: &[T], cursor: Option<&str>, size: usize, show: impl Fn(&T) -> Value) -> Value {
    let start = cursor.map_or(0, |cursor| cursor.strip_prefix("s:+&").unwrap().parse().unwrap());
    let results: Value = all.iter().skip(start).take(size).map(show).collect();
    let next = (start + size < all.len()).then(|| format!("s:+&{}", start + size));
    json!({ "object": "list", "results": results, "has_more": next.is_some(), "next_cursor": next })
}
