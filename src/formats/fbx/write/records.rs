//! FBX's tree of records, in the few shapes that a scene needs.

use std::io::Cursor;

use fbxcel::low::FbxVersion;
pub(super) use fbxcel::writer::v7400::binary::Result;
use fbxcel::writer::v7400::binary::{FbxFooter, Writer};
use glam::DVec3;

/// Autodesk's reader checks these three against each other by a rule that is not published, so open writers
/// all use this one set, which it is known to accept.
pub(super) const CREATION_TIME: &str = "1970-01-01 10:00:00:000";
pub(super) const FILE_ID: [u8; 16] = 0x28b3_2aeb_b624_ccc2_bfc8_b02a_a92b_fcf1_u128.to_be_bytes();
const FOOTER_ID: [u8; 16] = 0xfabc_ab09_d0c8_d466_b176_fb83_1cf7_267e_u128.to_be_bytes();

#[derive(Clone, Copy)]
pub(super) enum Value<'a> {
    Flag(bool),
    Int(i32),
    Long(i64),
    Real(f64),
    Text(&'a str),
    Bytes(&'a [u8]),
    Ints(&'a [i32]),
    Longs(&'a [i64]),
    Floats(&'a [f32]),
}

pub(super) struct Records(Writer<Cursor<Vec<u8>>>);

impl Records {
    pub(super) fn new() -> Result<Self> {
        Writer::new(Cursor::new(Vec::new()), FbxVersion::V7_4).map(Self)
    }

    pub(super) fn finish(self) -> Result<Vec<u8>> {
        Ok(self.0.finalize(&FbxFooter { unknown1: Some(&FOOTER_ID), ..FbxFooter::default() })?.into_inner())
    }

    /// A record with the children that `inside` writes.
    pub(super) fn branch(
        &mut self,
        name: &str,
        values: &[Value],
        inside: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let mut record = self.0.new_node(name)?;
        for &value in values {
            match value {
                Value::Flag(flag) => record.append_bool(flag),
                Value::Int(number) => record.append_i32(number),
                Value::Long(number) => record.append_i64(number),
                Value::Real(number) => record.append_f64(number),
                Value::Text(text) => record.append_string_direct(text),
                Value::Bytes(bytes) => record.append_binary_direct(bytes),
                Value::Ints(numbers) => record.append_arr_i32_from_iter(None, numbers.iter().copied()),
                Value::Longs(numbers) => record.append_arr_i64_from_iter(None, numbers.iter().copied()),
                Value::Floats(numbers) => record.append_arr_f32_from_iter(None, numbers.iter().copied()),
            }?;
        }
        inside(self)?;
        self.0.close_node()
    }

    pub(super) fn leaf(&mut self, name: &str, values: &[Value]) -> Result<()> {
        self.branch(name, values, |_| Ok(()))
    }

    /// One of the scene's objects. `kinds` is its record's name, its class and its subclass.
    pub(super) fn object(
        &mut self,
        id: i64,
        name: &str,
        kinds: [&str; 3],
        inside: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let label = format!("{}\0\u{1}{}", plain(name), kinds[1]);
        self.branch(kinds[0], &[Value::Long(id), Value::Text(&label), Value::Text(kinds[2])], inside)
    }

    pub(super) fn properties(&mut self, inside: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.branch("Properties70", &[], inside)
    }

    /// `kinds` is the property's type, its data type and its flags.
    pub(super) fn property(&mut self, name: &str, kinds: [&str; 3], values: &[Value]) -> Result<()> {
        let head = [name, kinds[0], kinds[1], kinds[2]].map(Value::Text);
        self.leaf("P", &[&head, values].concat())
    }

    pub(super) fn integer(&mut self, name: &str, value: i32) -> Result<()> {
        self.property(name, ["int", "Integer", ""], &[Value::Int(value)])
    }

    pub(super) fn choice(&mut self, name: &str, value: i32) -> Result<()> {
        self.property(name, ["enum", "", ""], &[Value::Int(value)])
    }

    pub(super) fn real(&mut self, name: &str, value: f64) -> Result<()> {
        self.property(name, ["double", "Number", ""], &[Value::Real(value)])
    }

    pub(super) fn time(&mut self, name: &str, ticks: i64) -> Result<()> {
        self.property(name, ["KTime", "Time", ""], &[Value::Long(ticks)])
    }

    pub(super) fn vector(&mut self, name: &str, kinds: [&str; 3], value: DVec3) -> Result<()> {
        self.property(name, kinds, &value.to_array().map(Value::Real))
    }
}

/// A name without the two characters that part a name from its class.
pub(super) fn plain(name: &str) -> String {
    name.replace(['\0', '\u{1}'], "_")
}
