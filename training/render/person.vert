#version 330
uniform mat4x3 head, shoulders;  // from the rest pose to the optical frame
uniform mat4 to_clip;
in vec3 rest_position, rest_normal, rest_tint;
in vec2 rest_uv;
in float head_weight;
out vec3 position, normal, tint;
out vec2 uv;

void main() {
    mat4x3 posed = head * head_weight + shoulders * (1.0 - head_weight);
    position = posed * vec4(rest_position, 1.0);
    normal = mat3(posed) * rest_normal;
    tint = rest_tint;
    uv = vec2(rest_uv.x, 1.0 - rest_uv.y);
    gl_Position = to_clip * vec4(position, 1.0);
}
