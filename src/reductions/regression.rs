//! A number per example, learned as it stands.

use super::{Lesson, Outcome, Role, Teacher, Work};
use crate::example::ClassName;
use crate::learner::{Goal, Learner, Loss, Rule};

pub(super) fn prepare(teacher: &Teacher, label: f32, lesson: &mut Lesson) -> Result<(), String> {
    let options = teacher.options;
    lesson.target = match options.rule.loss {
        Loss::Squared | Loss::Quantile => label,
        // People write 0 for "no". Taken literally it would mean "even odds".
        _ if label == 0.0 => -1.0,
        Loss::Logistic if label.abs() <= 1.0 => label,
        Loss::Hinge if label.abs() == 1.0 => label,
        loss => {
            return Err(format!(
                "found label {label}; the {} loss expects -1, 0 or 1",
                loss.name()
            ));
        }
    };
    if lesson.role == Role::Learned && !options.class_weights.is_empty() && label.fract() == 0.0 {
        let weight = |label: f32| options.class_weight(&ClassName::Integer(label as i64));
        let as_written = weight(label);
        let factor = if as_written == 1.0 { weight(lesson.target) } else { as_written };
        lesson.importance = (lesson.importance * factor).min(f32::MAX);
    }
    Ok(())
}

/// Also serves binary classification, whose targets are -1 and 1.
pub(super) fn teach(work: Work, mut learner: Learner<1>) -> Vec<f32> {
    let lessons = work.lessons.list.iter().enumerate();
    let learn = |(nth, lesson): (usize, &Lesson)| {
        let (features, initial) = work.example(nth);
        let score = learner.score(features, initial);
        if lesson.role == Role::Learned {
            let bounds = learner.rule.bounds(lesson.range);
            let goal = Goal::new(lesson.target, lesson.importance, bounds);
            learner.update_soft(features, score, goal, lesson.pace);
        }
        score
    };
    lessons.map(learn).collect()
}

pub(super) fn judge(rule: &Rule, lesson: &Lesson, score: f32) -> Outcome {
    Outcome { choice: 0, loss: rule.loss_at(rule.bounds(lesson.range).clip(score), lesson.target) }
}
