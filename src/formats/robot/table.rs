//! Reads a robot's motion from CSV: the trainers' bare rows, or soma-retargeter's, which have a header.

use std::path::Path;

use glam::{EulerRot, Quat, Vec3, Vec4};

use super::csv::{NAMES_VERSION, Names, ROOT_COLUMNS, names_file};
use super::motion::{Columns, Recording};
use crate::error::{Error, ErrorKind, Result};
use crate::formats::{read_file, side_file};
use crate::limits::Limits;
use crate::model::{Articulation, DofKind, Rigid, RobotMotion, snap_rate};

/// What the trainers' scripts take a CSV's rate to be, and the rate of the library that soma-retargeter made.
pub(crate) const CSV_RATE: f64 = 30.0;
const SOMA_RATE: f64 = 120.0;
const SOMA_ROOT: [&str; 7] =
    ["Frame", "root_translateX", "root_translateY", "root_translateZ", "root_rotateX", "root_rotateY", "root_rotateZ"];
const ROOT: usize = ROOT_COLUMNS.len();
const LARGEST: f32 = 1e9;

/// Rows of numbers, under the last line of words.
struct Table {
    header: Vec<String>,
    width: usize,
    numbers: Vec<f32>,
    /// Of each row, from 1.
    lines: Vec<usize>,
}

pub(super) fn read(bytes: &[u8], path: &Path, limits: &Limits, robot: &Articulation) -> Result<Recording> {
    let table = Table::parse(bytes, limits, robot.rest.locals().len())?;
    let mut companions = Vec::new();
    let names = names_beside(path, limits)?.map(|(file, names)| {
        companions.push(file);
        names
    });
    let is_soma = table.header.iter().take(ROOT).eq(SOMA_ROOT);
    let header =
        table.header.iter().skip(ROOT).map(|name| name.strip_suffix("_dof").filter(|_| is_soma).unwrap_or(name));
    let header: Vec<String> = header.map(str::to_owned).collect();
    // Headers such as dof_0 name no joint, and so say nothing of the order.
    let is_named = is_soma || header.iter().any(|name| robot.dofs.iter().any(|dof| dof.name == *name));
    let columns = match (is_named, &names) {
        (true, _) => Columns::named(&header, robot)?,
        (_, Some(names)) => Columns::named(&names.joint_names, robot)?,
        _ => Columns::in_order((0..robot.dofs.len()).collect(), table.width.saturating_sub(ROOT), robot)
            .ok_or_else(|| wrong_width(table.width, robot.dofs.len()))?,
    };
    if table.width != ROOT + columns.len() {
        return Err(wrong_width(table.width, columns.len()));
    }

    let rate = names.as_ref().map_or(if is_soma { SOMA_RATE } else { CSV_RATE }, |names| snap_rate(names.fps));
    let mut motion = RobotMotion { rate, roots: Vec::new(), values: Vec::new() };
    for (row, line) in table.numbers.chunks(table.width).zip(table.lines) {
        let root = if is_soma { Some(soma_root(row)) } else { root(row) };
        let not_unit =
            || format!("on line {line}, columns 4 to 7 are no unit quaternion, as the root's x, y, z, w must be");
        motion.roots.push(root.ok_or_else(|| Error::malformed(not_unit()))?);
        let unit = |kind| match (is_soma, kind) {
            (true, DofKind::Hinge) => 1f32.to_radians(),
            _ => 1.0,
        };
        columns.push(&mut motion.values, robot, |column, dof| row[ROOT + column] * unit(dof.kind));
    }
    if names.is_none() && !is_soma {
        check_upright(&motion.roots)?;
    }
    let guess = format!("a CSV states no frame rate, so {rate} is assumed; the setting `source_fps` gives another");
    Ok(Recording {
        motion,
        contacts: None,
        companions,
        warnings: names.is_none().then_some(guess).into_iter().collect(),
    })
}

fn wrong_width(width: usize, joints: usize) -> Error {
    Error::mismatch(format!(
        "its rows have {width} numbers, and this robot's have {}: {ROOT} for the root and {joints} for joints",
        ROOT + joints
    ))
}

fn root(row: &[f32]) -> Option<Rigid> {
    let rotation = Some(Vec4::from_slice(&row[3..])).filter(|numbers| (numbers.length() - 1.0).abs() < 0.02)?;
    Some(Rigid::new(Quat::from_vec4(rotation.normalize()), Vec3::from_slice(row)))
}

/// After the frame's number come centimetres, and degrees about the fixed X, Y and Z.
fn soma_root(row: &[f32]) -> Rigid {
    let [x, y, z] = [row[4], row[5], row[6]].map(f32::to_radians);
    Rigid::new(Quat::from_euler(EulerRot::ZYX, z, y, x), Vec3::from_slice(&row[1..]) / 100.0)
}

/// MuJoCo's own `qpos` has the same columns with w first. Read as x, y, z, w, it tips the robot over.
fn check_upright(roots: &[Rigid]) -> Result<()> {
    let uprightness = |turn: fn(Quat) -> Quat| {
        roots.iter().map(|root| (turn(root.rotation) * Vec3::Z).z).sum::<f32>() / roots.len() as f32
    };
    let (as_read, w_first) =
        (uprightness(|turn| turn), uprightness(|turn| Quat::from_xyzw(turn.y, turn.z, turn.w, turn.x)));
    match w_first > 0.9 && as_read < 0.7 {
        true => Err(Error::malformed(
            "the robot is upright only if its root's quaternion is w, x, y, z, as in MuJoCo's qpos; write it as x, y, z, w",
        )),
        false => Ok(()),
    }
}

fn names_beside(csv: &Path, limits: &Limits) -> Result<Option<(std::path::PathBuf, Names)>> {
    let Some(file) = names_file(csv).filter(|file| crate::storage::may_exist(file)) else { return Ok(None) };
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let bytes = read_file(&side_file::locate(&name, &name, csv, limits)?, limits)?;
    let names: Names =
        serde_json::from_slice(&bytes).map_err(|cause| Error::malformed(&cause).caused_by(cause).in_file(&file))?;
    let fault = match names {
        Names { version: NAMES_VERSION, fps: 1e-3..=1e5, .. } => return Ok(Some((file, names))),
        Names { version: NAMES_VERSION, fps, .. } => {
            Error::malformed(format!("`fps` is {fps}, which is not a usable rate"))
        }
        Names { version, .. } => {
            Error::unsupported(format!("this is version {version}, and {NAMES_VERSION} can be read"))
        }
    };
    Err(fault.in_file(&file))
}

impl Table {
    fn parse(bytes: &[u8], limits: &Limits, joints: usize) -> Result<Self> {
        let text = super::text(bytes)?;
        let mut table = Self { header: Vec::new(), width: 0, numbers: Vec::new(), lines: Vec::new() };
        let breaks = if text.contains('\n') { '\n' } else { '\r' };
        for (line, row) in (1..).zip(text.trim_start_matches('\u{feff}').split(breaks)) {
            // NumPy writes a header as a comment. With no space after it, the mark starts a spreadsheet's error.
            let (is_comment, row) = row.strip_prefix("# ").map_or((false, row), |words| (true, words));
            // Where cells are parted by something else, a comma is a decimal mark.
            let parting = [';', '\t', '|', ','].into_iter().find(|&mark| row.trim().contains(mark)).unwrap_or(' ');
            let row = row.trim_matches(|letter: char| letter == parting || letter.is_whitespace());
            let cells = row.split(parting).filter(|cell| parting != ' ' || !cell.is_empty());
            let cells = cells.map(|cell| cell.trim().trim_matches('"'));
            let number = |cell: &str| cell.parse::<f32>().or_else(|_| cell.replace(',', ".").parse()).ok();
            if row.is_empty() || is_comment && !table.lines.is_empty() {
                continue;
            } else if is_comment || table.lines.is_empty() && cells.clone().all(|cell| number(cell).is_none()) {
                table.header = cells.map(str::to_owned).collect();
                continue;
            }
            limits.check_frames(table.lines.len() as u64 + 1, joints)?;
            for (column, cell) in (1..).zip(cells) {
                let unusable = || {
                    Error::malformed(format!(
                        "on line {line}, column {column} is `{cell:.40}`, which is not a usable number"
                    ))
                };
                table.numbers.push(number(cell).filter(|number| number.abs() < LARGEST).ok_or_else(unusable)?);
            }
            let width = table.numbers.len() - table.lines.len() * table.width;
            if table.lines.is_empty() {
                table.width = width;
            } else if width != table.width {
                let cause =
                    format!("line {line} has {width} numbers and the first row {}, as if it were cut off", table.width);
                return Err(Error::malformed(cause));
            }
            table.lines.push(line);
        }
        match table.lines.is_empty() {
            true => Err(Error::new(ErrorKind::NoMotion, "there is no row of numbers")),
            false => Ok(table),
        }
    }
}
