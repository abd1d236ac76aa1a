//! Splitting a formula into tokens, and stepping through them.

use std::fmt::Display;
use std::ops::Range;

use super::FormulaError;

/// Longer symbols come before their prefixes.
const SYMBOLS: [&str; 17] =
    ["==", "!=", "<=", ">=", "::", "<", ">", "=", "~", "+", "-", "*", ":", "^", "(", ")", ","];

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token {
    Name(String),
    Text(String),
    Number(f64),
    Symbol(&'static str),
    End,
}

/// A column name as a formula must spell it: in backticks, unless it is a plain name.
pub fn quote_name(name: &str) -> String {
    if starts_name(name) && name.chars().all(continues_name) {
        name.to_owned()
    } else {
        format!("`{}`", name.replace('\\', "\\\\").replace('`', "\\`"))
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

/// The token at the start of `rest` or what is wrong with it, and its length.
fn scan(rest: &str) -> (Result<Token, &'static str>, usize) {
    let word_end = |from: usize| {
        rest[from..].find(|c| !continues_name(c)).map_or(rest.len(), |length| from + length)
    };
    let Some(first) = rest.chars().next() else { return (Ok(Token::End), 0) };
    if let Some(symbol) = SYMBOLS.iter().find(|symbol| rest.starts_with(**symbol)) {
        return (Ok(Token::Symbol(symbol)), symbol.len());
    }
    match first {
        '`' => scan_quoted(rest, '`', Token::Name),
        '"' | '\'' => scan_quoted(rest, first, Token::Text),
        '“' => scan_quoted(rest, '”', Token::Text),
        '‘' => scan_quoted(rest, '’', Token::Text),
        _ if starts_name(rest) => (Ok(Token::Name(rest[..word_end(0)].to_owned())), word_end(0)),
        '0'..='9' | '.' => {
            let mut end = word_end(0);
            if rest[..end].ends_with(['e', 'E']) && rest[end..].starts_with(['+', '-']) {
                end = word_end(end + 1);
            }
            let number = rest[..end].parse().map(Token::Number);
            (number.or(Err("a name that starts with a digit goes in backticks")), end)
        }
        _ => {
            let problem = "this symbol has no meaning here. Do any arithmetic in a column of \
                           the data; a name with symbols goes in backticks";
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

/// A formula's tokens, ended by [`Token::End`], and how far the parser has come.
pub(super) struct Tokens<'a> {
    text: &'a str,
    tokens: Vec<(Token, Range<usize>)>,
    next: usize,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str) -> Result<Self, FormulaError> {
        let mut tokens: Vec<(Token, Range<usize>)> = Vec::new();
        let mut position = 0;
        while tokens.last().is_none_or(|(token, _)| *token != Token::End) {
            let start = text.len() - text[position..].trim_start().len();
            let (token, length) = scan(&text[start..]);
            position = start + length;
            let token = token.map_err(|why| FormulaError::new(text, start..position, why))?;
            if token == Token::Symbol("::")
                && tokens.last().is_some_and(|(_, span)| &text[span.clone()] == "survival")
            {
                tokens.pop();
            } else {
                tokens.push((token, start..position));
            }
        }
        Ok(Self { text, tokens, next: 0 })
    }

    pub fn peek(&self) -> &Token {
        &self.tokens[self.next].0
    }

    pub fn advance(&mut self) {
        self.next = (self.next + 1).min(self.tokens.len() - 1);
    }

    /// Steps over `symbol` if it comes next.
    pub fn eat(&mut self, symbol: &'static str) -> bool {
        let found = *self.peek() == Token::Symbol(symbol);
        if found {
            self.advance();
        }
        found
    }

    /// Steps over a name and `symbol` if both come next, as in `log(` or `type=`.
    pub fn eat_name_before(&mut self, symbol: &'static str) -> Option<String> {
        let [(Token::Name(name), _), (after, _), ..] = &self.tokens[self.next..] else {
            return None;
        };
        let name = (*after == Token::Symbol(symbol)).then(|| name.clone())?;
        self.next += 2;
        Some(name)
    }

    pub fn expect(&mut self, symbol: &'static str, problem: &str) -> Result<(), FormulaError> {
        if self.eat(symbol) { Ok(()) } else { Err(self.error(problem)) }
    }

    pub fn column(&mut self) -> Result<String, FormulaError> {
        match self.peek().clone() {
            Token::Name(name) if name == "." => {
                Err(self.error("`.` for all other columns is not supported; name them"))
            }
            Token::Name(name) if !name.is_empty() => {
                self.advance();
                Ok(name)
            }
            Token::Text(_) => Err(self.error("a column name goes in backticks, not quotes")),
            _ => Err(self.error("expected a column name")),
        }
    }

    /// The place of the next token, for [`Tokens::error_at`].
    pub fn mark(&self) -> usize {
        self.next
    }

    /// An error that points at the next token.
    pub fn error(&self, problem: impl Display) -> FormulaError {
        self.error_at(self.next, problem)
    }

    pub fn error_at(&self, mark: usize, problem: impl Display) -> FormulaError {
        FormulaError::new(self.text, self.tokens[mark].1.clone(), problem)
    }
}
