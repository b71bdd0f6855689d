program figures;
{$mode objfpc}

type TSquare = class
  function Area(side: longint): longint;
end;

function TSquare.Area(side: longint): longint;
begin
  Result := side * side
end;

begin
  writeln(TSquare.Create.Area(2))
end.
