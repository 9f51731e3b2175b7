//! Several caches, read as one text.

use super::Cached;
use crate::Result;
use crate::input::{Next, Origin, Source};

/// Reads caches in turn. Line numbers continue across them, because the holdout goes by line.
pub struct Chain {
    parts: Vec<Cached>,
    /// The part being read, and the lines of those before it.
    at: usize,
    lines: u64,
}

impl Chain {
    pub fn new(parts: Vec<Cached>) -> Self {
        Self { parts, at: 0, lines: 0 }
    }
}

impl<'a> Source<'a> for Chain {
    fn start(&mut self, pass: u32) -> Result<()> {
        (self.at, self.lines) = (0, 0);
        self.parts.iter_mut().try_for_each(|part| part.start(pass))
    }

    fn next(&mut self) -> Result<Next<'a>> {
        while let Some(part) = self.parts.get_mut(self.at) {
            let before = self.lines;
            match part.next()? {
                Next::End => (self.at, self.lines) = (self.at + 1, before + part.lines()),
                Next::Job(job) if before > 0 => {
                    return Ok(Next::Job(Box::new(move || {
                        let mut parsed = job()?;
                        parsed.renumber(|line| before + line);
                        Ok(parsed)
                    })));
                }
                next => return Ok(next),
            }
        }
        Ok(Next::End)
    }

    fn finish(&mut self) -> Result<()> {
        self.parts.iter_mut().try_for_each(Source::finish)
    }

    fn origin(&self) -> Origin {
        Origin::Text(self.parts.iter().map(Cached::name).collect::<Vec<_>>().join(" + "))
    }

    fn needs_calling_thread(&self) -> bool {
        self.parts.iter().any(Source::needs_calling_thread)
    }

    fn useful_threads(&self) -> usize {
        self.parts.iter().map(Source::useful_threads).max().unwrap_or(1)
    }
}
