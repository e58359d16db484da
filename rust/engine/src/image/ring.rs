//! The last few rows that a stage has made, so that all stages together stay in cache.

use crate::simd::{CACHE_LINE, LANES, first_aligned};

/// Values on each side of a row, where its ends are repeated for filters to read.
pub const APRON: usize = LANES;

pub struct Ring {
    data: Vec<i16>,
    /// Where the first row starts, on a cache line.
    first: usize,
    planes: usize,
    stride: usize,
    mask: usize,
}

impl Ring {
    pub fn new(width: usize, planes: usize, rows: usize) -> Self {
        let stride = width.next_multiple_of(2 * LANES) + 2 * APRON;
        let rows = rows.next_power_of_two();
        let data = vec![0; stride * planes * rows + CACHE_LINE];
        Self { first: first_aligned(&data), data, planes, stride, mask: rows - 1 }
    }

    #[inline(always)]
    fn start(&self, y: usize, plane: usize) -> usize {
        self.first + ((y & self.mask) * self.planes + plane) * self.stride
    }

    /// A row with its left apron.
    #[inline(always)]
    pub fn padded(&self, y: usize, plane: usize) -> &[i16] {
        &self.data[self.start(y, plane)..][..self.stride]
    }

    #[inline(always)]
    pub fn row(&self, y: usize, plane: usize) -> &[i16] {
        &self.padded(y, plane)[APRON..]
    }

    #[inline(always)]
    pub fn row_mut(&mut self, y: usize, plane: usize) -> &mut [i16] {
        let start = self.start(y, plane);
        &mut self.data[start..][APRON..self.stride]
    }

    /// For each of the first `N` planes, the vector from (`x`, `y`) on. The bounds are checked once.
    #[inline(always)]
    pub fn vectors_at<'a, const N: usize>(
        &'a self,
        x: usize,
        y: usize,
    ) -> impl Fn(usize) -> &'a [i16; LANES] + Copy {
        let stride = self.stride;
        let values = &self.data[self.start(y, 0) + APRON + x..][..(N - 1) * stride + LANES];
        #[inline(always)]
        move |plane| {
            assert!(plane < N);
            // SAFETY: `values` ends with the vector of plane `N - 1`.
            unsafe { &*values.as_ptr().add(plane * stride).cast() }
        }
    }

    /// Row `y` of the first `N` planes.
    #[inline(always)]
    pub fn rows_mut<const N: usize>(&mut self, y: usize) -> [&mut [i16]; N] {
        let start = self.start(y, 0);
        let mut rows = self.data[start..].chunks_mut(self.stride).take(self.planes);
        std::array::from_fn(|_| &mut rows.next().expect("the ring has N planes")[APRON..])
    }

    /// Repeats both ends of a row of `width` values, four times each.
    #[inline(always)]
    pub fn extend(&mut self, y: usize, plane: usize, width: usize) {
        let start = self.start(y, plane) + APRON;
        let (first, last) = (self.data[start], self.data[start + width - 1]);
        self.data[start - 4..start].fill(first);
        self.data[start + width..][..4].fill(last);
    }
}
