//! An FBX's materials, and their images, which are in the file or beside it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use glam::{Affine2, Vec3, dvec2, dvec3};
use ufbx::{MaterialMap, Scene, WrapMode};

use crate::error::Result;
use crate::formats::appearance::{Appearance, Image, Material, Texture};
use crate::formats::{Resolver, read_file, side_file};
use crate::limits::Limits;
use crate::storage::is_file;

/// The images that were found outside the file, by the name that it has for them.
#[derive(Debug, Default)]
pub(super) struct TextureFiles(HashMap<String, Found>);

#[derive(Debug)]
enum Found {
    OnDisk(PathBuf),
    Resolved(Vec<u8>),
}

fn stated_name(texture: &ufbx::Texture) -> String {
    let names = [&texture.relative_filename, &texture.absolute_filename, &texture.filename];
    names.iter().find(|name| !name.is_empty()).map_or_else(String::new, |name| name.replace('\\', "/"))
}

fn last_part(name: &str) -> &str {
    name.rsplit('/').next().unwrap_or(name)
}

impl TextureFiles {
    /// An FBX names images by their place on the artist's disk, so the usual places beside it are tried too. Like a
    /// glTF's side files, they must lie in the file's own folder tree.
    pub(super) fn find(scene: &Scene, path: &Path, limits: &Limits, resolver: Option<Resolver>) -> Result<Self> {
        let (mut files, mut bytes) = (HashMap::new(), 0);
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let mut names: Vec<String> = scene.textures.iter().map(|texture| stated_name(texture)).collect();
        names.sort();
        names.dedup();
        for name in names.into_iter().filter(|name| !last_part(name).is_empty()) {
            let beside =
                ["", &format!("{stem}.fbm/"), "textures/", "Textures/"].map(|at| at.to_owned() + last_part(&name));
            let found = [&name].into_iter().chain(&beside).find_map(|place| match resolver {
                // A colon makes it a drive's path or an address.
                _ if place.contains(':') && !limits.outside_files
                    || place.starts_with("//")
                    || place.contains("://") =>
                {
                    None
                }
                Some(resolve) => side_file::check_inside(place, place, limits)
                    .ok()
                    .and_then(|()| resolve(place).ok())
                    .map(Found::Resolved),
                None => {
                    side_file::locate(place, place, path, limits).ok().filter(|file| is_file(file)).map(Found::OnDisk)
                }
            });
            if let Some(Found::Resolved(image)) = &found {
                bytes += image.len() as u64;
                limits.check_file_bytes(bytes)?;
            }
            files.extend(found.map(|found| (name, found)));
        }
        Ok(Self(files))
    }

    pub(super) fn on_disk(&self) -> Vec<PathBuf> {
        let on_disk = |found: &Found| if let Found::OnDisk(file) = found { Some(file.clone()) } else { None };
        let mut files: Vec<PathBuf> = self.0.values().filter_map(on_disk).collect();
        files.sort();
        files
    }
}

/// Adds each of a scene's materials and images to an appearance once.
pub(super) struct Materials<'a> {
    files: &'a TextureFiles,
    limits: &'a Limits,
    /// By the scene's index.
    materials: HashMap<u32, usize>,
    /// By the file's name for them.
    images: HashMap<String, Option<usize>>,
    image_bytes: u64,
}

impl<'a> Materials<'a> {
    pub(super) fn new(files: &'a TextureFiles, limits: &'a Limits) -> Self {
        Self { files, limits, materials: HashMap::new(), images: HashMap::new(), image_bytes: 0 }
    }

    /// The material's index, and the UV set of `mesh` that its textures use, with their transform.
    pub(super) fn add(
        &mut self,
        stated: &ufbx::Material,
        mesh: &ufbx::Mesh,
        appearance: &mut Appearance,
    ) -> Result<(usize, (usize, Affine2))> {
        let (pbr, phong) = (&stated.pbr, &stated.fbx);
        let maps = [&pbr.base_color, &pbr.normal_map, &pbr.emission_color];
        let mut textures = [None; 3];
        for (texture, map) in textures.iter_mut().zip(maps) {
            *texture = file_texture(map).map(|stated| self.texture(stated, mesh, appearance)).transpose()?.flatten();
        }
        let is_colours = |map: &MaterialMap| {
            file_texture(map).zip(file_texture(maps[0])).is_some_and(|(a, b)| stated_name(a) == stated_name(b))
        };
        let carried: Vec<String> = maps.into_iter().filter_map(file_texture).map(stated_name).collect();
        let all = stated.textures.iter().flat_map(|bound| &bound.texture.file_textures);
        if all.map(stated_name).any(|name| !carried.contains(&name)) {
            appearance.losses.add("textures other than colour, normal and emission are left out", &stated.element.name);
        }

        // A texture takes the place of its colour, where glTF's is multiplied by it.
        let colour = |map: &MaterialMap, is_textured: bool| match map.value_vec4 {
            _ if is_textured => Vec3::ONE,
            value if map.has_value => dvec3(value.x, value.y, value.z).as_vec3().map(|part| finite(part, 0.0)),
            _ => Vec3::ZERO,
        };
        let opacity = match stated.element.props.find_prop("Opacity") {
            Some(opacity) => finite(opacity.value_vec4.x as f32, 1.0),
            None if pbr.opacity.has_value => number(&pbr.opacity, 1.0),
            None => 1.0 - number(&phong.transparency_factor, 0.0) * colour(&phong.transparency_color, false).x,
        };
        let clear = [&pbr.opacity, &phong.transparency_color, &phong.transparency_factor];
        let has_clear_texture = clear.iter().any(|map| map.texture.is_some());
        let base = if maps[0].has_value || textures[0].is_some() {
            colour(maps[0], textures[0].is_some())
        } else {
            Vec3::splat(0.8)
        };
        let mut material = Material {
            name: stated.element.name.to_string(),
            colour: (base * number(&pbr.base_factor, 1.0)).extend(if has_clear_texture { 1.0 } else { opacity }),
            emission: colour(maps[2], textures[2].is_some()) * number(&pbr.emission_factor, 1.0),
            metalness: number(&pbr.metalness, 0.0),
            roughness: number(&pbr.roughness, 1.0),
            is_cut_out: clear.into_iter().any(is_colours),
            textures,
        };
        let mapping = material.settle_mapping(&mut appearance.losses);
        let index = *self.materials.entry(stated.element.typed_id).or_insert_with(|| {
            appearance.materials.push(material);
            appearance.materials.len() - 1
        });
        Ok((index, mapping))
    }

    fn texture(
        &mut self,
        stated: &ufbx::Texture,
        mesh: &ufbx::Mesh,
        appearance: &mut Appearance,
    ) -> Result<Option<Texture>> {
        let name = stated_name(stated);
        if !self.images.contains_key(&name) {
            let bytes = match self.files.0.get(&name) {
                _ if !stated.content.is_empty() => Some(stated.content.to_vec()),
                Some(Found::OnDisk(file)) => Some(read_file(file, self.limits)?),
                Some(Found::Resolved(bytes)) => Some(bytes.clone()),
                None => None,
            };
            match &bytes {
                Some(bytes) => self.image_bytes += bytes.len() as u64,
                None => {
                    appearance.losses.add("images that are not in the FBX or beside it are left out", last_part(&name))
                }
            }
            self.limits.check_file_bytes(self.image_bytes)?;
            self.images.insert(name.clone(), bytes.as_ref().map(|_| appearance.images.len()));
            appearance.images.extend(bytes.map(|bytes| Image { name: last_part(&name).to_owned(), bytes }));
        }
        let set = mesh.uv_sets.iter().position(|set| *set.name == *stated.uv_set).unwrap_or(0);
        let moved = &stated.texture_to_uv;
        let [across, up, offset] = [(moved.m00, moved.m10), (moved.m01, moved.m11), (moved.m03, moved.m13)]
            .map(|(x, y)| dvec2(x, y).as_vec2());
        let transform =
            Some(Affine2::from_cols(across, up, offset)).filter(|it| stated.has_uv_transform && it.is_finite());
        let is_clamped = [stated.wrap_u, stated.wrap_v].map(|wrap| wrap == WrapMode::Clamp);
        Ok(self.images[&name].map(|image| Texture { image, is_clamped, mapping: (set, transform.unwrap_or_default()) }))
    }
}

/// The texture of a map that is a file, or the first such among its layers.
fn file_texture(map: &MaterialMap) -> Option<&ufbx::Texture> {
    map.texture.as_deref()?.file_textures.first().map(|texture| &**texture)
}

fn number(map: &MaterialMap, default: f32) -> f32 {
    if map.has_value { finite(map.value_vec4.x as f32, default) } else { default }
}

fn finite(number: f32, default: f32) -> f32 {
    if number.is_finite() { number } else { default }
}
