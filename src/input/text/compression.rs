//! Recognising and unpacking gzip and zstd.

use std::io::{self, BufRead, BufReader, ErrorKind, Read};

use flate2::bufread::GzDecoder;

pub type Reader = Box<dyn Read + Send>;

/// The longest window that `zstd --long` can write, as a power of two.
const ZSTD_WINDOW_BITS: u32 = if usize::BITS < 64 { 30 } else { 31 };

/// The text in `reader`, whose buffer has been filled, and whether it is compressed.
pub fn unpacked(reader: BufReader<Reader>) -> io::Result<(Reader, bool)> {
    Ok(match reader.buffer() {
        [0x1f, 0x8b, ..] => (Box::new(Members(Some(GzDecoder::new(reader)))), true),
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            let mut decoder = zstd::Decoder::with_buffer(reader)?;
            decoder.window_log_max(ZSTD_WINDOW_BITS)?;
            (Box::new(decoder), true)
        }
        _ => (Box::new(reader), false),
    })
}

/// A decoder's complaint in our words. zstd tells its errors apart only by their text.
pub fn explained(error: &io::Error) -> io::Error {
    let text = error.to_string();
    if text.contains("not enough memory") {
        return ErrorKind::OutOfMemory.into();
    }
    let cause = if text.contains("too much memory") {
        format!("the zstd window is over the limit of {} GiB", 1 << (ZSTD_WINDOW_BITS - 30))
    } else {
        format!("the compressed data is damaged or cut short ({text})")
    };
    io::Error::new(ErrorKind::InvalidData, cause)
}

/// The members of a gzip file, without the zeros that block devices and archivers pad them with.
struct Members(Option<GzDecoder<BufReader<Reader>>>);

impl Read for Members {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            let count = member.read(out)?;
            if count > 0 || out.is_empty() {
                return Ok(count);
            }
            let rest = member.get_mut().fill_buf()?;
            match rest.iter().take_while(|&&byte| byte == 0).count() {
                _ if rest.is_empty() => self.0 = None,
                0 => self.0 = self.0.take().map(|ended| GzDecoder::new(ended.into_inner())),
                zeros => member.get_mut().consume(zeros),
            }
        }
        Ok(0)
    }
}
