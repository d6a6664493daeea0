// Skins one patch of one frame in each thread, and tests it against the proxies and the floor.
// Neighbouring threads take the same patch in neighbouring frames, so they mostly cull alike.

const STEPS_PER_CM = 256.0;
const CEILING_CM = 16384.0;
const RINGS = 13u;
// The last of a frame's 16 results. The others are the parts'.
const LOWEST = 15u;

struct Loft {
    turn: vec4f,
    low: vec3f,
    joint: u32,
    high: vec3f,
    part: u32,
    steepness: vec2f,
    sides: array<array<vec4f, 4>, 2>,
    reaches: array<array<vec4f, 4>, RINGS>,
    slopes: array<array<vec4f, 4>, RINGS>,
}

struct Patch {
    centre: vec3f,
    radius: f32,
    probes: vec2u,
    pulls: vec2u,
    joint: u32,
    part: u32,
    lofts: u32,
}

struct Probe {
    position: vec3f,
    lofts: u32,
    joints: vec4u,
    weights: vec4f,
}

struct Pull {
    joint: u32,
    weight: f32,
}

@group(0) @binding(2) var<storage, read> body: u32;
@group(0) @binding(3) var<storage, read> lofts: array<Loft>;
@group(0) @binding(4) var<storage, read> patches: array<Patch>;
@group(0) @binding(5) var<storage, read> probes: array<Probe>;
@group(0) @binding(6) var<storage, read> pulls: array<Pull>;
@group(0) @binding(7) var<storage, read_write> touches: array<atomic<u32>>;

fn moved(shot: Shot, joint: u32, point: vec3f) -> vec3f {
    let by = bone(shot, joint + 1u);
    return by.position + rotate(by.rotation, point);
}

fn skinned(shot: Shot, probe: Probe) -> vec3f {
    return moved(shot, probe.joints.x, probe.position) * probe.weights.x
        + moved(shot, probe.joints.y, probe.position) * probe.weights.y
        + moved(shot, probe.joints.z, probe.position) * probe.weights.z
        + moved(shot, probe.joints.w, probe.position) * probe.weights.w;
}

// A point of the stage in a loft's own space.
fn entered(shot: Shot, loft: u32, point: vec3f) -> vec3f {
    let by = bone(shot, lofts[loft].joint + 1u);
    return rotate(product(lofts[loft].turn, conjugate(by.rotation)), point - by.position);
}

fn is_near(loft: u32, centre: vec3f, radius: f32) -> bool {
    let gap = centre - min(max(centre, lofts[loft].low), lofts[loft].high);
    return dot(gap, gap) <= radius * radius;
}

fn depth(loft: u32, point: vec3f) -> f32 {
    let ends = vec2f(point.y - lofts[loft].low.y, lofts[loft].high.y - point.y);
    let along = saturate(ends.x / (ends.x + ends.y)) * f32(RINGS - 1u);
    let ring = min(u32(along), RINGS - 2u);
    let share = along - f32(ring);
    var depths = (ends * lofts[loft].steepness).xyxy;
    for (var quarter = 0u; quarter < 4u; quarter++) {
        let out = lofts[loft].sides[0][quarter] * point.x + lofts[loft].sides[1][quarter] * point.z;
        let reach = mix(lofts[loft].reaches[ring][quarter], lofts[loft].reaches[ring + 1u][quarter], share);
        let slope = mix(lofts[loft].slopes[ring][quarter], lofts[loft].slopes[ring + 1u][quarter], share);
        depths = min(depths, (reach - out) * slope);
    }
    return min(min(depths.x, depths.y), min(depths.z, depths.w));
}

fn steps_down_to(height: f32) -> u32 {
    return u32((CEILING_CM - clamp(height, -CEILING_CM, CEILING_CM)) * STEPS_PER_CM);
}

@compute @workgroup_size(64)
fn touch(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
    let number = id.y + id.z * groups.y;
    if id.x >= arrayLength(&shots) || number >= arrayLength(&patches) || shots[id.x].body != body {
        return;
    }
    let shot = shots[id.x];
    let own = patches[number];
    let centre = moved(shot, own.joint, own.centre);
    var radius = own.radius;
    for (var pull = own.pulls.x; pull < own.pulls.y; pull++) {
        radius += pulls[pull].weight * distance(moved(shot, pulls[pull].joint, own.centre), centre);
    }
    var near = 0u;
    for (var left = own.lofts; left != 0u; left &= left - 1u) {
        let loft = firstTrailingBit(left);
        near |= u32(is_near(loft, entered(shot, loft, centre), radius)) << loft;
    }
    if near == 0u && steps_down_to(centre.y - radius) <= atomicLoad(&touches[16u * id.x + LOWEST]) {
        return;
    }

    var lowest = CEILING_CM;
    var deepest = 0u;
    for (var index = own.probes.x; index < own.probes.y; index++) {
        let point = skinned(shot, probes[index]);
        lowest = min(lowest, point.y);
        for (var left = probes[index].lofts & near; left != 0u; left &= left - 1u) {
            let loft = firstTrailingBit(left);
            let inside = entered(shot, loft, point);
            if is_near(loft, inside, 0.0) {
                let steps = u32(clamp(depth(loft, inside), 0.0, CEILING_CM) * STEPS_PER_CM);
                deepest = max(deepest, select(0u, (steps << 4u) | lofts[loft].part, steps > 0u));
            }
        }
    }
    atomicMax(&touches[16u * id.x + own.part], deepest);
    atomicMax(&touches[16u * id.x + LOWEST], steps_down_to(lowest));
}
