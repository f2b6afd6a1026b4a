-- Orthanc forwards to Pillion all that it stores, except what came from there.
function OnStoredInstance(instance, tags, metadata, origin)
  if origin["RemoteAet"] ~= "PILLION" then
    SendToModality(instance, "pillion")
  end
end
