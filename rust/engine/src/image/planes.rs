//! Byte planes of one size, stored row by row: all planes' row 0, then all planes' row 1.

use std::cell::RefCell;
use std::ops::Range;

use crate::exec::Exec;
use crate::simd::{CACHE_LINE, first_aligned};

/// Bytes after each row that kernels may read and write freely. Their values mean nothing.
const SLACK: usize = 32;

pub struct Planes {
    data: Vec<u8>,
    /// Where the first row starts, on a cache line.
    first: usize,
    width: usize,
    height: usize,
    count: usize,
    stride: usize,
}

impl Planes {
    /// Planes with arbitrary contents. A spare row follows the last, for kernels to read.
    pub fn new(width: usize, height: usize, count: usize) -> Self {
        let stride = Self::stride_for(width);
        let data = take_buffer(stride * (height + 1) * count + CACHE_LINE);
        Self { first: first_aligned(&data), data, width, height, count, stride }
    }

    /// The first rows alone. The memory stays, so planes of many heights can take turns in one buffer.
    pub fn top(mut self, height: usize) -> Self {
        self.height = self.height.min(height);
        self
    }

    /// The distance in bytes from a row of one plane to the same row of the next.
    pub const fn stride_for(width: usize) -> usize {
        width.next_multiple_of(32) + SLACK
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn height(&self) -> usize {
        self.height
    }

    pub fn count(&self) -> usize {
        self.count
    }

    pub fn stride(&self) -> usize {
        self.stride
    }

    /// Everything from the start of row `y` on.
    #[inline(always)]
    pub fn from_row(&self, y: usize) -> &[u8] {
        &self.data[self.first + y * self.count * self.stride..]
    }

    /// One row of one plane, with its slack.
    #[inline(always)]
    pub fn row(&self, y: usize, plane: usize) -> &[u8] {
        &self.data[self.first + (y * self.count + plane) * self.stride..][..self.stride]
    }

    /// Row `y` of each plane.
    #[inline(always)]
    pub fn planes(&self, y: usize) -> impl Iterator<Item = &[u8]> {
        (0..self.count).map(move |plane| self.row(y, plane))
    }

    /// All rows, for writing.
    pub fn whole(&mut self) -> Band<'_> {
        Band {
            data: &mut self.data[self.first..],
            rows: 0..self.height,
            count: self.count,
            stride: self.stride,
        }
    }

    /// Has all rows of some planes written, on the threads that are worth waking. `write` is given
    /// the index of the planes and a band. A thread's share is cut into so many `pieces`: more even
    /// out a late start, but each band may have a cost of its own.
    pub fn fill(all: &mut [Self], exec: Exec, pieces: usize, write: impl Fn(usize, Band) + Sync) {
        const BYTES_A_THREAD: usize = 30_000;
        let bytes: usize = all.iter().map(|own| own.width * own.height * own.count).sum();
        let exec = exec.at_most(bytes / BYTES_A_THREAD);
        let piece = bytes.div_ceil(if exec.threads > 1 { exec.threads * pieces } else { 1 });
        let mut bands = Vec::new();
        for (index, Self { data, first, width, height, count, stride }) in
            all.iter_mut().enumerate()
        {
            let (height, count, stride) = (*height, *count, *stride);
            let rows = piece.div_ceil((*width * count).max(1)).max(1);
            let chunks =
                data[*first..][..height * count * stride].chunks_mut(rows * count * stride);
            let band = |(top, data)| {
                (index, Band { data, rows: top..height.min(top + rows), count, stride })
            };
            bands.extend((0..height).step_by(rows).zip(chunks).map(band));
        }
        exec.map_bands(bands, || (), |(), (index, band)| write(index, band));
    }
}

/// Some rows of [`Planes`], for writing. Rows keep the numbers that they have in the whole.
pub struct Band<'a> {
    data: &'a mut [u8],
    rows: Range<usize>,
    count: usize,
    stride: usize,
}

impl Band<'_> {
    pub fn rows(&self) -> Range<usize> {
        self.rows.clone()
    }

    #[inline(always)]
    pub fn row_mut(&mut self, y: usize, plane: usize) -> &mut [u8] {
        &mut self.data[((y - self.rows.start) * self.count + plane) * self.stride..][..self.stride]
    }

    /// Each row, with all its planes.
    pub fn rows_mut(&mut self) -> impl Iterator<Item = &mut [u8]> {
        self.data.chunks_exact_mut(self.count * self.stride).take(self.rows.len())
    }

    /// Row `y` of each plane.
    #[inline(always)]
    pub fn planes_mut(&mut self, y: usize) -> impl Iterator<Item = &mut [u8]> {
        let size = self.count * self.stride;
        self.data[(y - self.rows.start) * size..][..size].chunks_mut(self.stride)
    }
}

// Fresh memory costs a page fault every 4 KB, which for a small picture is as much time as the
// detection. Each thread therefore keeps a bounded number of its buffers for the next call.
const KEPT_BYTES: usize = 32 << 20;
const KEPT_BUFFERS: usize = 48;

thread_local! {
    static SPARE: RefCell<Vec<Vec<u8>>> = const { RefCell::new(Vec::new()) };
}

/// A buffer of at least `size` bytes.
fn take_buffer(size: usize) -> Vec<u8> {
    let size_class = size.next_power_of_two().min(size.next_multiple_of(1 << 20));
    SPARE.with_borrow_mut(|spare| match spare.iter().rposition(|kept| kept.len() == size_class) {
        Some(index) => spare.remove(index),
        None => fresh_buffer(size_class),
    })
}

/// Linux is asked for huge pages, which take one fault in place of 512.
fn fresh_buffer(size: usize) -> Vec<u8> {
    let buffer = vec![0; size];
    #[cfg(target_os = "linux")]
    {
        const PAGE: usize = 2 << 20;
        let aligned = buffer.get(buffer.as_ptr().align_offset(PAGE)..).unwrap_or_default();
        if let pages @ [_, ..] = aligned.as_chunks::<PAGE>().0 {
            let start = pages.as_ptr().cast_mut().cast();
            // SAFETY: the pages are the buffer's own, and this advice changes no byte of them.
            unsafe { libc::madvise(start, size_of_val(pages), libc::MADV_HUGEPAGE) };
        }
    }
    buffer
}

impl Drop for Planes {
    fn drop(&mut self) {
        let buffer = std::mem::take(&mut self.data);
        if buffer.len() > KEPT_BYTES {
            return;
        }
        // This fails only while the thread is exiting, when there is nothing to keep a buffer for.
        let _ = SPARE.try_with(|spare| {
            let mut spare = spare.borrow_mut();
            spare.push(buffer);
            while spare.len() > KEPT_BUFFERS
                || spare.iter().map(Vec::len).sum::<usize>() > KEPT_BYTES
            {
                spare.remove(0);
            }
        });
    }
}
