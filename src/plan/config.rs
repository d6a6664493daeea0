//! One set of settings with every file that it names read and checked, before any clip is.

use std::path::{Path, PathBuf};

use glam::{Mat4, Vec3};

use super::hand_pose::DefaultHandPose;
use super::retargeter::{AvoidBody, HandGoals, IkChains, Step};
use super::{Character, IkRig, Provider, RestFile, Retargeter};
use crate::error::{Error, Result};
use crate::formats::Asset;
use crate::limits::Limits;
use crate::model::SkinnedMesh;
use crate::rig::RepairedRig;
use crate::rig::proxies::{Proxies, Surface};
use crate::settings::{Align, RootMotion, Route, Settings};

#[derive(Debug)]
pub(crate) struct Config {
    pub(crate) settings: Settings,
    pub(crate) limits: Limits,
    pub(crate) character: Character,
    pub(crate) source_rest: Option<RestFile>,
    pub(crate) provider: Option<Provider>,
    /// `None` on the direct route.
    pub(crate) retargeter: Option<Retargeter>,
    pub(crate) source_rig: Option<IkRig>,
    target_rig: Option<IkRig>,
    pub(super) fill: Option<DefaultHandPose>,
    /// Fitted only if the stack keeps hands out of the body.
    pub(crate) proxies: Option<Proxies>,
}

impl Config {
    pub(crate) fn new(asset: &Asset, settings: Settings) -> Result<Self> {
        let limits = settings.limits.clone().unwrap_or_default();
        let retargeter = retargeter(&settings)?;
        let provider = settings
            .provider_rig
            .as_deref()
            .map(|path| Provider::load(path, settings.provider.as_deref(), &limits))
            .transpose()?;
        let ik_rig =
            |path: Option<&PathBuf>, skeleton, whose| path.map(|path| IkRig::load(path, skeleton, whose)).transpose();
        let provided = provider.as_ref().map(|provider| &provider.rest.skeleton);
        let source_rig =
            ik_rig(retargeter.as_ref().and_then(|stack| stack.source_rig.as_ref()), provided, "provider rig")?;
        let repaired = RepairedRig::of(&asset.rig);
        let target_rig = ik_rig(
            retargeter.as_ref().and_then(|stack| stack.target_rig.as_ref()),
            Some(RepairedRig::rig_or(repaired.as_ref(), &asset.rig).skeleton()),
            "target",
        )?;

        let in_target = |error: Error| error.in_file(&asset.path);
        let (rest, aligns) = (settings.target_rest.as_ref(), settings.align.unwrap_or_default() == Align::Auto);
        let character =
            Character::new(asset, repaired, rest, target_rig.as_ref(), aligns, &limits).map_err(in_target)?;
        check_character(&character, &settings, retargeter.as_ref()).map_err(in_target)?;
        let fill = match (&settings.hand_pose, &character.humanoid) {
            (Some(pose), _) => Some(DefaultHandPose::load(pose, &character, &limits)?),
            (None, Ok(humanoid)) if provider.is_some() => Some(DefaultHandPose::relaxed_hands(&character, humanoid)),
            (None, _) => None,
        };
        let source_rest = settings.source_rest.as_deref().map(|path| RestFile::load(path, &limits)).transpose()?;
        let avoids_body = retargeter.iter().flat_map(|stack| &stack.ops).any(|step| matches!(step, Step::AvoidBody(_)));
        let proxies = avoids_body.then(|| proxies(asset, &character, &limits).map_err(in_target)).transpose()?;
        Ok(Self {
            settings,
            limits,
            character,
            source_rest,
            provider,
            retargeter,
            source_rig,
            target_rig,
            fill,
            proxies,
        })
    }

    /// Whether the IK rigs let a chain be solved.
    pub(super) fn has_goal(&self, chain: &str) -> bool {
        self.source_rig.iter().chain(&self.target_rig).all(|rig| rig.has_goal(chain))
    }

    pub(crate) fn aligns(&self) -> bool {
        self.settings.align.unwrap_or_default() == Align::Auto
    }

    /// The route as one sentence.
    pub(crate) fn sentence(&self, target: &Path) -> String {
        let name = |path: &Path| path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned();
        if self.retargeter.is_none() {
            return format!("Clips import straight onto {}.", name(target));
        }
        let rig = self.settings.provider_rig.as_deref().map_or_else(|| "their own skeletons".to_owned(), name);
        let stack = self.settings.retargeter.as_deref().map_or_else(|| "the default retargeter".to_owned(), name);
        format!("Clips arrive on {rig}, then go through {stack} onto {}.", name(target))
    }

    /// The files that were read, the character's aside.
    pub(crate) fn files(&self) -> Vec<PathBuf> {
        let rigs = self.retargeter.iter().flat_map(|stack| stack.source_rig.iter().chain(&stack.target_rig)).cloned();
        self.settings.clone().files_mut().into_iter().map(|file| file.clone()).chain(rigs).collect()
    }
}

impl Character {
    /// A mesh of this character in its rest pose, in canonical space. `units_per_cm` is in the character's units.
    pub(crate) fn surface(&self, mesh: &SkinnedMesh, units_per_cm: f32) -> Surface {
        let to_canonical =
            Mat4::from_scale_rotation_translation(Vec3::splat(units_per_cm.recip()), self.to_canonical(), Vec3::ZERO);
        let matrices: Vec<Mat4> =
            self.nodes.model_matrices(&self.locals).iter().map(|model| to_canonical * *model).collect();
        Surface::new(
            mesh,
            &matrices,
            self.skeleton(),
            self.humanoid.as_ref().ok().map(|humanoid| (humanoid, &self.rest)),
        )
    }

    /// The proxies of its surface, or why it has none.
    pub(crate) fn proxies(&self, surface: Option<&Surface>) -> Result<Proxies, String> {
        let humanoid = self.humanoid.as_ref().map_err(|_| "the character is no humanoid")?;
        Proxies::fit(surface.ok_or("the character has no mesh")?, humanoid, &self.rest)
    }
}

fn proxies(asset: &Asset, character: &Character, limits: &Limits) -> Result<Proxies> {
    let (mesh, humanoid) = (character.mesh(asset, limits)?, character.humanoid.as_ref().ok());
    let surface =
        mesh.zip(humanoid).map(|(mesh, humanoid)| character.surface(&mesh, humanoid.units_per_cm(&character.rest)));
    character.proxies(surface.as_ref()).map_err(|why| {
        Error::settings(format!("hands cannot be kept out of the body, since {why}; leave out `avoid_body`"))
    })
}

/// `provider_rig` alone decides the route, and anything that contradicts it is refused.
fn retargeter(settings: &Settings) -> Result<Option<Retargeter>> {
    let mut stack = match (&settings.provider_rig, &settings.retargeter, settings.route) {
        (Some(rig), None, _) => {
            return Err(Error::settings(format!(
                "this is a route that stops short: clips would arrive on the provider rig {} and go no further, since \
                 there is no `retargeter`; add `retargeter = \"FILE\"` to the profile (`rigshift rig create` writes \
                 one), or remove `provider_rig` to import straight onto the target",
                rig.display()
            )));
        }
        (Some(_), _, Some(Route::Direct)) => {
            return Err(Error::settings(
                "the profile's `provider_rig` chooses the IK route; remove it, or leave out --route direct",
            ));
        }
        (Some(_), Some(file), _) | (None, Some(file), Some(Route::Ik)) => Retargeter::load(file)?,
        (None, None, Some(Route::Ik)) => Retargeter::new(Some(HandGoals::default())),
        (None, ..) if settings.avoid_body == Some(true) => {
            return Err(Error::settings("keeping hands out of the body is an op of the IK route; add --route ik"));
        }
        (None, ..) => return Ok(None),
    };
    if settings.avoid_body == Some(true) && !stack.ops.iter().any(|step| matches!(step, Step::AvoidBody(_))) {
        if stack.ik_chains().is_none() {
            stack.ops.push(Step::IkChains(IkChains::default()));
        }
        let last = stack.ops.iter().rposition(Step::sets_goals).map_or(0, |index| index + 1);
        stack.ops.insert(last, Step::AvoidBody(AvoidBody::default()));
    }
    Ok(Some(stack))
}

fn check_character(character: &Character, settings: &Settings, retargeter: Option<&Retargeter>) -> Result<()> {
    let skeleton = character.skeleton();
    settings.joints.keys().try_for_each(|name| skeleton.require(name, "target").map(drop))?;
    for step in retargeter.iter().flat_map(|stack| &stack.ops) {
        if let Step::Pin(pin) = step
            && skeleton.is_within(skeleton.require(&pin.to, "target")?, skeleton.require(&pin.joint, "target")?)
        {
            return Err(Error::settings(format!("`{}` cannot be pinned to `{}`, which it carries", pin.joint, pin.to)));
        }
    }
    match &character.humanoid {
        Err(why) if retargeter.is_some() && character.definition.is_none() => Err(Error::settings(format!(
            "the IK route needs a humanoid target, and this is none: {why}; use --route direct, or define its chains in an IK rig"
        ))),
        Err(_) => Ok(()),
        Ok(humanoid) => {
            for (joint, _) in humanoid.parts() {
                character.scales[joint].check_uniform(skeleton.name(joint))?;
            }
            match settings.root_motion {
                Some(RootMotion::Extract) => root_of(character, humanoid.pelvis).map(drop),
                _ => Ok(()),
            }
        }
    }
}

pub(super) fn root_of(character: &Character, pelvis: usize) -> Result<usize> {
    character.root_above(pelvis).ok_or_else(|| {
        Error::settings(format!(
            "--root-motion extract needs a root joint above `{}`, and the target has none; add one, or use keep or strip",
            character.skeleton().name(pelvis)
        ))
    })
}
