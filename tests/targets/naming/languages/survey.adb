procedure Survey is
   Total : Integer := 1 with Volatile;

   procedure Run with Import, Convention => C, External_Name => "loop__run";

   procedure Step with Inline_Always;
   procedure Step is
   begin
      Total := Total / 3;
   end Step;

   procedure Measure with No_Inline;
   procedure Measure is
   begin
      Step;
      Run;
   end Measure;
begin
   Measure;
end Survey;
