//! Buffering for a writer that goes back to fill in each record's length.

use std::io::{self, Cursor, Seek, SeekFrom, Write};

const HELD_BYTES: usize = 1 << 16;

/// Keeps the end of a file in memory, where nearly every seek lands. `BufWriter` would flush at each of them.
pub(super) struct TailBuffer<W> {
    out: W,
    /// Where in the file the tail starts.
    start: u64,
    tail: Cursor<Vec<u8>>,
    /// The position, while it lies before the tail.
    behind: Option<u64>,
}

impl<W: Write + Seek> TailBuffer<W> {
    /// `out` must be empty.
    pub(super) fn new(out: W) -> Self {
        Self { out, start: 0, tail: Cursor::default(), behind: None }
    }

    fn end(&self) -> u64 {
        self.start + self.tail.get_ref().len() as u64
    }

    fn position(&self) -> u64 {
        self.behind.unwrap_or(self.start + self.tail.position())
    }

    fn go_to(&mut self, position: u64) {
        self.behind = (position < self.start).then_some(position);
        self.tail.set_position(position.saturating_sub(self.start));
    }
}

impl<W: Write + Seek> Write for TailBuffer<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if let Some(position) = self.behind {
            self.out.seek(SeekFrom::Start(position))?;
            let count = self.out.write(&bytes[..(bytes.len() as u64).min(self.start - position) as usize])?;
            self.go_to(position + count as u64);
            return Ok(count);
        }
        if self.tail.get_ref().len() >= HELD_BYTES && self.position() == self.end() {
            self.flush()?;
        }
        self.tail.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        let position = self.position();
        self.out.seek(SeekFrom::Start(self.start))?;
        self.out.write_all(self.tail.get_ref())?;
        self.start = self.end();
        self.tail.get_mut().clear();
        self.go_to(position);
        self.out.flush()
    }
}

impl<W: Write + Seek> Seek for TailBuffer<W> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(by) => self.end().checked_add_signed(by),
            SeekFrom::Current(by) => self.position().checked_add_signed(by),
        };
        let position = position.ok_or(io::ErrorKind::InvalidInput)?;
        self.go_to(position);
        Ok(position)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writes_land_where_they_would_without_it() {
        let mut random = fastrand::Rng::with_seed(3);
        let (mut plain, mut buffered) = (Cursor::new(Vec::new()), TailBuffer::new(Cursor::new(Vec::new())));
        for step in 0..400 {
            let back = if random.bool() { 0 } else { random.usize(..=plain.get_ref().len().min(2 * HELD_BYTES)) };
            let (to, bytes) = (SeekFrom::End(-(back as i64)), vec![step as u8; random.usize(..HELD_BYTES / 3)]);
            assert_eq!(buffered.seek(to).unwrap(), plain.seek(to).unwrap());
            buffered.write_all(&bytes).and(plain.write_all(&bytes)).unwrap();
            assert!(buffered.tail.get_ref().len() < 4 * HELD_BYTES);
        }
        buffered.flush().unwrap();
        assert!(buffered.out.into_inner() == plain.into_inner());
    }
}
