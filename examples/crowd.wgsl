// Draws skinned characters from a crowd's buffer, each with its shadow.

struct Scene {
    view_projection: mat4x4f,
    stride: u32,
}

@group(0) @binding(0) var<storage, read> matrices: array<mat4x4f>;
@group(0) @binding(1) var<uniform> scene: Scene;

const TO_SUN = vec3f(0.45, 0.8, 0.4);
const FLOOR = vec3f(0.52, 0.5, 0.46);

struct Vertex {
    @builtin(instance_index) instance: u32,
    @location(0) position: vec3f,
    @location(1) bones: vec4u,
    @location(2) weights: vec4f,
    // The instance's place on the floor, and its heading in radians.
    @location(3) place: vec3f,
}

struct Surface {
    @builtin(position) clip: vec4f,
    @location(0) world: vec3f,
    @location(1) colour: vec3f,
}

fn skinned(vertex: Vertex) -> vec3f {
    var model = vec4f(0.0);
    for (var i = 0; i < 4; i++) {
        model += matrices[vertex.instance * scene.stride + vertex.bones[i]] * vec4f(vertex.position, 1.0) * vertex.weights[i];
    }
    let turn = vec2f(cos(vertex.place.z), sin(vertex.place.z));
    let ground = vertex.place.xy + vec2f(dot(model.xz, turn), model.z * turn.x - model.x * turn.y);
    return vec3f(ground.x, model.y, ground.y);
}

fn surface(world: vec3f, colour: vec3f) -> Surface {
    return Surface(scene.view_projection * vec4f(world, 1.0), world, colour);
}

@vertex
fn body(vertex: Vertex) -> Surface {
    return surface(skinned(vertex), 0.45 + 0.35 * cos(2.4 * f32(vertex.instance) + vec3f(0.0, 2.1, 4.2)));
}

@vertex
fn shadow(vertex: Vertex) -> Surface {
    let world = skinned(vertex);
    return surface(world - TO_SUN * world.y / TO_SUN.y, 0.45 * FLOOR);
}

@fragment
fn shade(surface: Surface) -> @location(0) vec4f {
    let normal = normalize(cross(dpdy(surface.world), dpdx(surface.world)));
    return vec4f(surface.colour * (0.3 + 0.8 * max(dot(normal, TO_SUN), 0.0)), 1.0);
}
