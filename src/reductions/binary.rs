//! Two classes, one score: the class at position 0 has target -1, the other 1.

use super::{Lesson, Lessons, Teacher};
use crate::example::{Classes, Parsed};

pub(super) fn prepare(
    teacher: &mut Teacher,
    parsed: &Parsed,
    label: usize,
    lesson: &mut Lesson,
    out: &mut Lessons,
) -> Result<(), String> {
    lesson.class = teacher.position(parsed, label, out)?;
    lesson.target = if lesson.class == 1 { 1.0 } else { -1.0 };
    teacher.weigh_class(lesson);
    Ok(())
}

/// The position chosen. A score of 0 goes to the lower class.
pub(super) fn choice(classes: &Classes, score: f32) -> usize {
    if score == 0.0 || classes.len() < 2 { classes.lowest() } else { usize::from(score > 0.0) }
}
