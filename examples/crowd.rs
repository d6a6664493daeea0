//! Renders 1,000 skinned characters of different proportions, all moved by one clip library, with no window:
//! `cargo run --example crowd [-- FILE.png]`.
//!
//! `main` has all that concerns rigshift. The rest stands in for your renderer.
#![allow(clippy::print_stdout)]

use std::error::Error;
use std::fs::File;
use std::ops::Range;

use rigshift::crowd::{Crowd, Instance, Layout, Skin, wgpu};
use rigshift::glam::{Vec3, camera};
use rigshift::{Asset, Settings, Target};
use wgpu::util::{BufferInitDescriptor, DeviceExt};
use wgpu::{BufferUsages, TextureFormat, TextureUsages};

const CHARACTERS: usize = 1000;
const BODIES: usize = 40;
const COLUMNS: usize = 40;
const SPACING_METRES: f32 = 1.4;
const SIZE: wgpu::Extent3d = wgpu::Extent3d { width: 1920, height: 1080, depth_or_array_layers: 1 };
const COLOUR: TextureFormat = TextureFormat::Rgba8UnormSrgb;
const DEPTH: TextureFormat = TextureFormat::Depth32Float;

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args().nth(1).unwrap_or_else(|| "crowd.png".to_owned());
    let adapter = pollster::block_on(wgpu::Instance::default().request_adapter(&Default::default()))?;
    let (device, queue) = pollster::block_on(adapter.request_device(&Default::default()))?;

    // Once. The renderer places the characters, so their clips are made to stay on the spot.
    let library = [Asset::demo_clips()];
    let settings = Settings::from_json(r#"{ "root_motion": "strip" }"#)?;
    let bodies = (0..BODIES as u64).map(|number| Target::new(Asset::demo_character(number), settings.clone()));
    let bodies: Vec<Target> = bodies.collect::<Result<_, _>>()?;
    let mut crowd = Crowd::new(&device, &queue, &library, &bodies, Layout::SkinningMatrices, CHARACTERS)?;
    let skins: Vec<Skin> = bodies.iter().map(Skin::of).collect::<Result<_, _>>()?;
    let renderer = Renderer::new(&device, &crowd, &skins);

    // Each frame. Instances of one body are neighbours, so that one call draws them.
    let (mut random, clips) = (fastrand::Rng::with_seed(1), library[0].clips().len());
    let mut instances = Vec::new();
    for character in 0..CHARACTERS {
        let (clip, body) = (random.usize(..clips), character * BODIES / CHARACTERS);
        instances.push(Instance::new(clip, random.f64() * crowd.duration_seconds(clip, body)?, body));
    }
    let mut encoder = device.create_command_encoder(&Default::default());
    crowd.record(&mut encoder, &instances)?;
    renderer.draw(&mut encoder);
    queue.submit([encoder.finish()]);

    renderer.save(&device, &path)?;
    println!("{path}: {CHARACTERS} characters, {BODIES} bodies, {clips} clips, on {}", adapter.get_info().name);
    Ok(())
}

struct Mesh {
    /// Positions, bones and weights.
    vertices: [wgpu::Buffer; 3],
    indices: wgpu::Buffer,
    instances: Range<u32>,
}

struct Renderer {
    /// Shadows, then bodies.
    passes: [(wgpu::RenderPipeline, wgpu::BindGroup); 2],
    meshes: Vec<Mesh>,
    places: wgpu::Buffer,
    colour: wgpu::Texture,
    depth: wgpu::Texture,
    pixels: wgpu::Buffer,
}

impl Renderer {
    fn new(device: &wgpu::Device, crowd: &Crowd, skins: &[Skin]) -> Self {
        let buffer =
            |usage, contents: &[u8]| device.create_buffer_init(&BufferInitDescriptor { label: None, contents, usage });
        let mesh = |(body, skin): (usize, &Skin)| Mesh {
            vertices: [
                bytemuck::cast_slice(&skin.positions),
                bytemuck::cast_slice(&skin.influences),
                bytemuck::cast_slice(&skin.weights),
            ]
            .map(|bytes| buffer(BufferUsages::VERTEX, bytes)),
            indices: buffer(BufferUsages::INDEX, bytemuck::cast_slice(&skin.triangles)),
            instances: (body * CHARACTERS).div_ceil(BODIES) as u32..((body + 1) * CHARACTERS).div_ceil(BODIES) as u32,
        };
        let texture = |format, usage| {
            device.create_texture(&wgpu::TextureDescriptor {
                label: None,
                size: SIZE,
                mip_level_count: 1,
                sample_count: 1,
                dimension: wgpu::TextureDimension::D2,
                format,
                usage: TextureUsages::RENDER_ATTACHMENT | usage,
                view_formats: &[],
                texture_binding_view_dimension: None,
            })
        };
        let view = camera::rh::view::look_at_mat4(Vec3::new(19.0, 8.5, 12.0), Vec3::new(9.0, 0.0, -7.0), Vec3::Y);
        let lens = camera::rh::proj::directx::perspective(0.72, SIZE.width as f32 / SIZE.height as f32, 0.5, 200.0);
        let scene = [bytemuck::bytes_of(&(lens * view)), bytemuck::bytes_of(&[crowd.stride(), 0, 0, 0])].concat();
        let scene = buffer(BufferUsages::UNIFORM, &scene);
        let shader = device.create_shader_module(wgpu::include_wgsl!("crowd.wgsl"));
        let pass = |entry| {
            let pipeline = pipeline(device, &shader, entry);
            let entries = [(0, crowd.buffer()), (1, &scene)]
                .map(|(binding, buffer)| wgpu::BindGroupEntry { binding, resource: buffer.as_entire_binding() });
            let layout = &pipeline.get_bind_group_layout(0);
            (pipeline, device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries }))
        };
        Self {
            passes: ["shadow", "body"].map(pass),
            meshes: skins.iter().enumerate().map(mesh).collect(),
            places: buffer(BufferUsages::VERTEX, bytemuck::cast_slice(&places())),
            colour: texture(COLOUR, TextureUsages::COPY_SRC),
            depth: texture(DEPTH, TextureUsages::empty()),
            pixels: device.create_buffer(&wgpu::BufferDescriptor {
                label: None,
                size: u64::from(4 * SIZE.width * SIZE.height),
                usage: BufferUsages::MAP_READ | BufferUsages::COPY_DST,
                mapped_at_creation: false,
            }),
        }
    }

    fn draw(&self, encoder: &mut wgpu::CommandEncoder) {
        let floor = wgpu::Color { r: 0.52, g: 0.5, b: 0.46, a: 1.0 };
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: &self.colour.create_view(&Default::default()),
                depth_slice: None,
                resolve_target: None,
                ops: wgpu::Operations { load: wgpu::LoadOp::Clear(floor), store: wgpu::StoreOp::Store },
            })],
            depth_stencil_attachment: Some(wgpu::RenderPassDepthStencilAttachment {
                view: &self.depth.create_view(&Default::default()),
                depth_ops: Some(wgpu::Operations { load: wgpu::LoadOp::Clear(1.0), store: wgpu::StoreOp::Discard }),
                stencil_ops: None,
            }),
            ..Default::default()
        });
        pass.set_vertex_buffer(3, self.places.slice(..));
        for (pipeline, group) in &self.passes {
            pass.set_pipeline(pipeline);
            pass.set_bind_group(0, group, &[]);
            for mesh in &self.meshes {
                (0..).zip(&mesh.vertices).for_each(|(slot, buffer)| pass.set_vertex_buffer(slot, buffer.slice(..)));
                pass.set_index_buffer(mesh.indices.slice(..), wgpu::IndexFormat::Uint32);
                pass.draw_indexed(0..(mesh.indices.size() / 4) as u32, 0, mesh.instances.clone());
            }
        }
        drop(pass);
        let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(4 * SIZE.width), ..Default::default() };
        let pixels = wgpu::TexelCopyBufferInfo { buffer: &self.pixels, layout };
        encoder.copy_texture_to_buffer(self.colour.as_image_copy(), pixels, SIZE);
    }

    fn save(&self, device: &wgpu::Device, path: &str) -> Result<(), Box<dyn Error>> {
        self.pixels.map_async(wgpu::MapMode::Read, .., drop);
        device.poll(wgpu::PollType::wait_indefinitely())?;
        let mut image = png::Encoder::new(File::create(path)?, SIZE.width, SIZE.height);
        image.set_color(png::ColorType::Rgba);
        image.set_compression(png::Compression::Fast);
        Ok(image.write_header()?.write_image_data(&self.pixels.get_mapped_range(..)?)?)
    }
}

/// For each character x, z and a heading: loose rows, shuffled so that bodies mix.
fn places() -> Vec<[f32; 3]> {
    let mut random = fastrand::Rng::with_seed(2);
    let mut jitter = || random.f32() - 0.5;
    let place = |index: usize| {
        let (x, z) = ((index % COLUMNS) as f32 - COLUMNS as f32 / 2.0, -((index / COLUMNS) as f32));
        [(x + 0.4 * jitter()) * SPACING_METRES, (z + 0.4 * jitter()) * SPACING_METRES, 1.6 * jitter()]
    };
    let mut places: Vec<_> = (0..CHARACTERS).map(place).collect();
    random.shuffle(&mut places);
    places
}

fn pipeline(device: &wgpu::Device, module: &wgpu::ShaderModule, entry: &str) -> wgpu::RenderPipeline {
    use wgpu::VertexStepMode::{Instance, Vertex};
    let attributes = [
        (Vertex, wgpu::vertex_attr_array![0 => Float32x3]),
        (Vertex, wgpu::vertex_attr_array![1 => Uint32x4]),
        (Vertex, wgpu::vertex_attr_array![2 => Float32x4]),
        (Instance, wgpu::vertex_attr_array![3 => Float32x3]),
    ];
    let buffers = attributes.each_ref().map(|(step_mode, attributes)| {
        Some(wgpu::VertexBufferLayout { array_stride: attributes[0].format.size(), step_mode: *step_mode, attributes })
    });
    device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: Some(entry),
        layout: None,
        vertex: wgpu::VertexState {
            module,
            entry_point: Some(entry),
            compilation_options: Default::default(),
            buffers: &buffers,
        },
        primitive: wgpu::PrimitiveState { cull_mode: Some(wgpu::Face::Back), ..Default::default() },
        depth_stencil: Some(wgpu::DepthStencilState {
            format: DEPTH,
            depth_write_enabled: Some(true),
            depth_compare: Some(wgpu::CompareFunction::Less),
            stencil: Default::default(),
            bias: Default::default(),
        }),
        multisample: Default::default(),
        fragment: Some(wgpu::FragmentState {
            module,
            entry_point: Some("shade"),
            compilation_options: Default::default(),
            targets: &[Some(COLOUR.into())],
        }),
        multiview_mask: None,
        cache: None,
    })
}
