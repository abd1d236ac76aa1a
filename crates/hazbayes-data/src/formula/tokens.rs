//! Splitting a formula or an expression into tokens, and stepping through them.

use std::fmt::Display;
use std::ops::Range;

use super::Flaw;

/// Longer symbols come before their prefixes.
const SYMBOLS: [&str; 26] = [
    "%in%", "%/%", "%%", "==", "!=", "<=", ">=", "::", "&&", "||", "<", ">", "=", "~", "+", "-",
    "*", "/", ":", "^", "(", ")", ",", "!", "&", "|",
];

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token {
    Name(String),
    Text(String),
    Number(f64),
    Logical(Option<bool>),
    Symbol(&'static str),
    End,
}

/// A column name as a formula must spell it: in backticks, unless it is a plain name.
pub fn quote_name(name: &str) -> String {
    if starts_name(name) && name.chars().all(continues_name) && constant(name).is_none() {
        name.to_owned()
    } else {
        format!("`{}`", name.replace('\\', "\\\\").replace('`', "\\`"))
    }
}

fn constant(word: &str) -> Option<Token> {
    match word {
        "TRUE" | "FALSE" => Some(Token::Logical(Some(word == "TRUE"))),
        "NA" => Some(Token::Logical(None)),
        "Inf" => Some(Token::Number(f64::INFINITY)),
        _ => None,
    }
}

fn starts_name(text: &str) -> bool {
    match text.strip_prefix('.') {
        Some(rest) => !rest.starts_with(|c: char| c.is_ascii_digit()),
        None => text.starts_with(|c: char| c.is_alphabetic() || c == '_'),
    }
}

fn continues_name(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '.' | '_')
}

/// The length of the start of `rest` that spells `name`, whatever the spaces in either.
fn spelt_length(rest: &str, name: &str) -> Option<usize> {
    let mut after = rest;
    for c in name.chars().filter(|c| !c.is_whitespace()) {
        after = after.trim_start().strip_prefix(c)?;
    }
    let runs_on = name.ends_with(continues_name) && after.starts_with(continues_name);
    (!runs_on && after.len() < rest.len()).then_some(rest.len() - after.len())
}

/// The token at the start of `rest` or what is wrong with it, and its length.
fn scan(rest: &str, known: &[&str]) -> (Result<Token, &'static str>, usize) {
    let word_end = |from: usize| {
        rest[from..].find(|c| !continues_name(c)).map_or(rest.len(), |length| from + length)
    };
    let Some(first) = rest.chars().next() else { return (Ok(Token::End), 0) };
    let spelt = known.iter().filter_map(|name| Some((spelt_length(rest, name)?, *name)));
    if let Some((length, name)) =
        spelt.max_by_key(|(length, name)| (*length, rest.starts_with(name)))
    {
        return (Ok(Token::Name(name.to_owned())), length);
    }
    if let Some(symbol) = SYMBOLS.iter().find(|symbol| rest.starts_with(**symbol)) {
        let single = if matches!(*symbol, "&&" | "||") { &symbol[..1] } else { symbol };
        return (Ok(Token::Symbol(single)), symbol.len());
    }
    match first {
        '`' => scan_quoted(rest, '`', Token::Name),
        '"' | '\'' => scan_quoted(rest, first, Token::Text),
        '“' => scan_quoted(rest, '”', Token::Text),
        '‘' => scan_quoted(rest, '’', Token::Text),
        _ if starts_name(rest) => {
            let word = &rest[..word_end(0)];
            (Ok(constant(word).unwrap_or_else(|| Token::Name(word.to_owned()))), word.len())
        }
        '0'..='9' | '.' => {
            let mut end = word_end(0);
            if rest[..end].ends_with(['e', 'E']) && rest[end..].starts_with(['+', '-']) {
                end = word_end(end + 1);
            }
            let digits = rest[..end].strip_suffix('L').unwrap_or(&rest[..end]);
            let number = digits.parse().map(Token::Number);
            (number.or(Err("a name that starts with a digit goes in backticks")), end)
        }
        _ => {
            let problem = "this symbol has no meaning here. A name with symbols goes in backticks";
            (Err(problem), first.len_utf8())
        }
    }
}

fn scan_quoted(
    rest: &str,
    close: char,
    token: fn(String) -> Token,
) -> (Result<Token, &'static str>, usize) {
    let mut content = String::new();
    let mut characters = rest.char_indices().skip(1);
    while let Some((position, c)) = characters.next() {
        match c {
            '\\' => content.extend(characters.next().map(|(_, escaped)| escaped)),
            _ if c == close => return (Ok(token(content)), position + c.len_utf8()),
            _ => content.push(c),
        }
    }
    (Err("this quote is never closed"), rest.len())
}

/// Tokens, ended by [`Token::End`], and how far the parser has come.
pub(crate) struct Tokens {
    tokens: Vec<(Token, Range<usize>)>,
    next: usize,
}

impl Tokens {
    /// Each of the `known` names is one token, whatever symbols it holds.
    pub fn new(text: &str, known: &[&str]) -> Result<Self, Flaw> {
        let mut tokens: Vec<(Token, Range<usize>)> = Vec::new();
        let mut position = 0;
        while tokens.last().is_none_or(|(token, _)| *token != Token::End) {
            let start = text.len() - text[position..].trim_start().len();
            let (token, length) = scan(&text[start..], known);
            position = start + length;
            let token = token.map_err(|why| Flaw::new(&(start..position), why))?;
            if token == Token::Symbol("::")
                && tokens.last().is_some_and(|(_, span)| &text[span.clone()] == "survival")
            {
                tokens.pop();
            } else {
                tokens.push((token, start..position));
            }
        }
        Ok(Self { tokens, next: 0 })
    }

    pub(super) fn peek(&self) -> &Token {
        &self.tokens[self.next].0
    }

    /// Where the next token is in the text.
    pub(super) fn span(&self) -> Range<usize> {
        self.tokens[self.next].1.clone()
    }

    pub(super) fn advance(&mut self) {
        self.next = (self.next + 1).min(self.tokens.len() - 1);
    }

    /// Steps over `symbol` if it comes next.
    pub(super) fn eat(&mut self, symbol: &'static str) -> bool {
        let found = *self.peek() == Token::Symbol(symbol);
        if found {
            self.advance();
        }
        found
    }

    /// Steps over a name and `symbol` if both come next, as in `log(` or `type=`.
    pub(super) fn eat_name_before(&mut self, symbol: &'static str) -> Option<String> {
        let [(Token::Name(name), _), (after, _), ..] = &self.tokens[self.next..] else {
            return None;
        };
        let name = (*after == Token::Symbol(symbol)).then(|| name.clone())?;
        self.next += 2;
        Some(name)
    }

    pub(super) fn expect(&mut self, symbol: &'static str, problem: &str) -> Result<(), Flaw> {
        if self.eat(symbol) { Ok(()) } else { Err(self.flaw(problem)) }
    }

    pub fn expect_end(&self) -> Result<(), Flaw> {
        let problem = match self.peek() {
            Token::End => return Ok(()),
            Token::Symbol("=") => "to compare, write `==`",
            _ => {
                "expected an operator such as `+`. A name with spaces or symbols goes in backticks"
            }
        };
        Err(self.flaw(problem))
    }

    /// A flaw at the next token.
    pub(super) fn flaw(&self, problem: impl Display) -> Flaw {
        Flaw::new(&self.span(), problem)
    }
}
