<World>
  <Camera eye="0, 3.4, 5.2" look_at="0, 0.75, 0" fov="58" />
  <Option max_bounces="int 12" />

  <ShaderGroup name="sky">float strength 0.45; shader sky surface;</ShaderGroup>
  <Background resolution="0" />

  <ShaderGroup name="parquet">shader parquet surface;</ShaderGroup>
  <Quad corner="-30, 0, -30" edge_x="0, 0, 60" edge_y="60, 0, 0" />

  <ShaderGroup name="starball">shader starball surface;</ShaderGroup>
  <Sphere center="0, 1, 0" radius="1" />

  <ShaderGroup name="lamp" is_light="yes">color tint 1 0.93 0.82; float radiance 17; shader lamp surface;</ShaderGroup>
  <Sphere center="-7, 9, 3" radius="3" />
</World>
