<World>
  <Camera eye="0, 3.4, 7" look_at="0, 0.8, 0" fov="62" />
  <Option max_bounces="int 12" />

  <ShaderGroup name="sky">float strength 0.45; shader sky surface;</ShaderGroup>
  <Background resolution="0" />

  <ShaderGroup name="parquet">shader parquet surface;</ShaderGroup>
  <Quad corner="-30, 0, -3" edge_x="0, 0, 40" edge_y="60, 0, 0" />

  <ShaderGroup name="granite wall">
    float scale 1.5;
    color feldspar 0.36 0.4 0.44;
    shader granite surface;
  </ShaderGroup>
  <Quad corner="-12, 0, -3" edge_x="24, 0, 0" edge_y="0, 5, 0" />

  <ShaderGroup name="granite">float scale 4; shader granite surface;</ShaderGroup>
  <Sphere center="-1.8, 1, 0.2" radius="1" />

  <ShaderGroup name="checker">float across 16; shader checker surface;</ShaderGroup>
  <Sphere center="1.9, 0.8, 0.7" radius="0.8" />

  <ShaderGroup name="mirror">shader mirror surface;</ShaderGroup>
  <Sphere center="0.25, 1.1, -1.2" radius="1.1" />

  <ShaderGroup name="lamp" is_light="yes">color tint 1 0.93 0.82; float radiance 20; shader lamp surface;</ShaderGroup>
  <Sphere center="-6, 9, 7" radius="3" />
</World>
