//! Reading one row at a time, with what that needs kept from call to call.

use std::sync::Arc;

use super::Model;
use crate::example::{Batch, Expander};
use crate::input::table::{Column, Layout, RecordReader, Value};

pub struct RowReading {
    reader: RecordReader,
    expander: Expander,
}

impl Model {
    /// The columns that it reads, if it has learned from named ones.
    pub fn columns(&self) -> &[Column] {
        self.layout.as_ref().map_or(&[], Layout::columns)
    }

    fn row_reading(&self) -> &RowReading {
        self.row_reading.get_or_init(|| RowReading {
            reader: RecordReader::new(&self.options().features, self.columns()),
            expander: self.expander(),
        })
    }

    pub fn record_reader(&self) -> &RecordReader {
        &self.row_reading().reader
    }

    /// A batch of the one row with these values; `None` if it has a fault.
    pub fn read_record(&self, values: &[Value]) -> Option<Batch> {
        let RowReading { reader, expander } = self.row_reading();
        let batch = expander.expand(&Arc::new(reader.parse(self.columns(), values)?), 0, 1);
        batch.fault(0).is_none().then_some(batch)
    }

    /// Must precede any change to its options or layout.
    pub fn forget_row_reading(&mut self) {
        self.row_reading.take();
    }
}
