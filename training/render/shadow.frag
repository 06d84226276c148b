#version 330
uniform sampler2D colours;
in vec2 uv;

void main() {
    if (texture(colours, uv).a < 0.7) discard;
}
