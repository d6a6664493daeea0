// The transfer itself: T = S · S₀⁻¹ · T₀, in model space.

const SHARE_FADE_COSINE = 0.25;

fn transfer() {
    set_target_bone(0u, Rigid(target_node(0u).rotation, vec3f(0.0)));
    for (var index = 1u; index < span.target_count; index++) {
        let node = target_node(index);
        var bone = compose(target_bone(node.parent), Rigid(node.rotation, node.offset));
        if node.first != NONE {
            bone.rotation = driven(node);
        }
        if node.travel != NONE {
            bone.position = travelled(travels[span.first_travel + node.travel], bone.rotation);
        }
        set_target_bone(index, bone);
    }
}

fn driven(node: TargetNode) -> vec4f {
    let first = product(bones[source_rotation_at(node.first)], node.from_first);
    if node.second == NONE {
        return first;
    }
    let second = product(bones[source_rotation_at(node.second)], node.from_second);
    let gap = nearer(product(conjugate(first), second), IDENTITY);
    let axis = node.twist_axis;
    let part = vec4f(select(axis * dot(axis, gap.xyz), gap.xyz, all(axis == vec3f(0.0))), gap.w);
    let whole = part * inverseSqrt(max(dot(part, part), 1e-12));
    let share = node.share * min(gap.w / SHARE_FADE_COSINE, 1.0);
    return product(first, normalize(IDENTITY * (1.0 - share) + whole * share));
}

fn travelled(travel: Travel, rotation: vec4f) -> vec3f {
    let ends = bones[source_position_at(travel.source_ends.x)] + bones[source_position_at(travel.source_ends.y)];
    let gap = (ends * 0.5 - bones[source_position_at(travel.source_base)]).xyz;
    let base = target_bone(travel.target_base);
    let placed = select(vec3f(0.0), span.shift, travel.target_base == 0u);
    let near = rotate(base.rotation, travel.rest_gap) + placed - rotate(rotation, travel.anchor);
    return base.position + travel.scale * gap + near;
}
