<World>
  <Camera eye="0, 1, 3.9" look_at="0, 1, 0" fov="69" />

  <ShaderGroup name="white">color Cs 0.73 0.72 0.68; shader matte surface;</ShaderGroup>
  <Quad corner="-1, 0, -1" edge_x="0, 0, 2" edge_y="2, 0, 0" />
  <Quad corner="-1, 2, -1" edge_x="2, 0, 0" edge_y="0, 0, 2" />
  <Quad corner="-1, 0, -1" edge_x="2, 0, 0" edge_y="0, 2, 0" />
  <Model filename="blocks.obj" />

  <ShaderGroup name="red">color Cs 0.63 0.06 0.05; shader matte surface;</ShaderGroup>
  <Quad corner="-1, 0, -1" edge_x="0, 2, 0" edge_y="0, 0, 2" />

  <ShaderGroup name="green">color Cs 0.14 0.45 0.09; shader matte surface;</ShaderGroup>
  <Quad corner="1, 0, -1" edge_x="0, 0, 2" edge_y="0, 2, 0" />

  <ShaderGroup name="lamp" is_light="yes">color tint 1 0.85 0.6; float radiance 18; shader lamp surface;</ShaderGroup>
  <Quad corner="-0.25, 1.9995, -0.2" edge_x="0.5, 0, 0" edge_y="0, 0, 0.4" />
</World>
